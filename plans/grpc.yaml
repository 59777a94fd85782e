# A gRPC service that can do 100 calls a second is sent 300. Its methods come from server reflection.
#
#   overload run grpc                  fails: the queue grows until every deadline passes
#   overload run grpc --set queue=16   passes: the excess gets RESOURCE_EXHAUSTED at once
name: grpc
vars:
  queue: unbounded
services:
  lab:
    run: ${overload} lab --listen 127.0.0.1:${port.lab} --workers 2 --service-time 20ms --queue ${var.queue}
target: grpc://127.0.0.1:${port.lab}
timeout: 1s
requests:
  work: {url: /lab.Lab/Work, body: '{"id": ${seq}}'}
phases:
  - name: surge
    rate: 300/s
    duration: 5s
    assert:
      - queue_bounded
      - rejections_fast: {p99: 100ms}
      - p99_near: {queue: 16, workers: 2, service_time: 20ms, tolerance: 50%}
