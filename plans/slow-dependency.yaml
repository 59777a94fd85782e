# How slow may a dependency get? Just under its timeout it holds every worker, and
# takes down `list`, which never calls it. Over its timeout it trips the breaker.
#
#   overload sweep slow-dependency --over delay=20ms..1s   fails from about 130ms to 300ms, and only there
name: slow-dependency
vars:
  delay: 200ms
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 32 --service-time 1ms
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 8 --queue 8 --service-time 1ms
      --dependency http://${proxy.stock}/work --response-timeout 300ms --breaker 1s --fallback
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
target: http://127.0.0.1:${port.orders}
timeout: 2s
requests:
  detail:
    url: /call
    degraded: {body_contains: fallback}
  list:
    url: /work
phases:
  - name: onset   # time for the breaker to open
    rate: 120/s
    duration: 700ms
    faults: {stock: {latency: "${var.delay}"}}
  - name: slow
    rate: 120/s
    duration: 1500ms
    faults: {stock: {latency: "${var.delay}"}}
    assert:
      - request.list.ok.share >= 99%
