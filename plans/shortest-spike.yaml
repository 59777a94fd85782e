# How short a spike is enough? Once its backlog outlasts the callers' timeout, their
# retries keep the service down after the spike has gone.
#
#   overload sweep shortest-spike --over spike=200ms..2s                  fails from about 600ms
#   overload sweep shortest-spike --over spike=200ms..2s --set queue=16   finds no edge
name: shortest-spike
vars:
  spike: 1s
  queue: unbounded
services:
  lab:   # can do 100 requests a second
    run: ${overload} lab --listen 127.0.0.1:${port.lab} --workers 2 --service-time 20ms --queue ${var.queue}
target: http://127.0.0.1:${port.lab}
timeout: 1s
requests:
  work:
    url: /work
    retry: {attempts: 3, backoff: 50ms}
phases:
  - {name: spike, rate: 300/s, duration: "${var.spike}"}
  - {name: after, rate: 60/s, duration: 2s}
  - name: later
    rate: 60/s
    duration: 1s
    assert:
      - ok.share >= 90%
