# Every deploy sends TERM to a service that has requests in flight.
#
#   overload run deploy                  fails
#   overload run deploy --set drain=5s   passes
name: deploy
vars:
  drain: none
services:
  orders:
    run: ${overload} lab --listen 127.0.0.1:${port.orders} --workers 100 --service-time 300ms --drain ${var.drain}
target: http://127.0.0.1:${port.orders}/work
phases:
  - {name: calm, rate: 40/s, duration: 1s}
  - name: deploy
    rate: 40/s
    duration: 1500ms
    signals: {orders: TERM}
    assert:
      - drains: {service: orders, within: 1200ms}
  - name: after            # begins once the service is ready again
    rate: 40/s
    duration: 500ms
    assert:
      - ok.share >= 99%
