# A service that can stream 40 replies a second is asked for 120. It always answers 200, and any error is an event.
#
#   overload run stream                 fails: a reply flows well once it starts, and starts ever later
#   overload run stream --set queue=8   passes: the excess is told at once that the queue is full
name: stream
vars:
  queue: unbounded
services:
  lab:
    run: ${overload} lab --listen 127.0.0.1:${port.lab} --workers 8 --service-time 200ms --errors-in-stream --queue ${var.queue}
target: http://127.0.0.1:${port.lab}/stream
timeout: 2s
requests:
  reply:
    stream: sse
    rejected: {body_contains: "event: error"}
phases:
  - name: surge
    rate: 120/s
    duration: 5s
    assert:
      - queue_bounded
      - ok.first_event.p90 <= 500ms
      - ok.gap.p90 <= 100ms
