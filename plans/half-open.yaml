# A half-open breaker that lets every caller through floods a dependency
# that is just getting up. One trial is enough to tell.
#
#   overload run half-open                  fails
#   overload run half-open --set trials=1   passes
name: half-open
vars:
  trials: 1000
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 200
      --dependency http://${proxy.stock}/work --response-timeout 300ms --breaker 500ms --trials ${var.trials}
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
target: http://127.0.0.1:${port.orders}/call
phases:
  - {name: calm, rate: 40/s, duration: 500ms}
  - name: outage
    rate: 40/s
    duration: 2500ms
    faults: {stock: hang}
    assert:
      - breaker: {proxy: stock, max_trials: 1}
