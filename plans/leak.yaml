# A service that loses a worker whenever a caller hangs up still serves a
# light load. Only an overload shows that its capacity has gone.
#
#   overload run leak                 fails
#   overload run leak --set leaks=0   passes
name: leak
vars:
  leaks: 14
services:
  orders:
    run: ${overload} lab --listen 127.0.0.1:${port.orders} --workers 20 --service-time 100ms --queue 20 --leaks ${var.leaks}
target: http://127.0.0.1:${port.orders}/work
phases:
  - name: leaving
    rate: 40/s
    duration: 1s
    abandon: {after: 50ms}
    assert:
      - abandoned.count > 0   # they must leave before their answer, or nothing is tested
  - name: surge
    rate: 1.5x capacity
    duration: 3s
    assert:
      - ok.rate >= 0.8x capacity
