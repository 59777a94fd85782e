# Three attempts triple the load on a dependency that is down. A budget adds a tenth.
#
#   overload run retry-budget                    fails
#   overload run retry-budget --set budget=10%   passes
name: retry-budget
vars:
  budget: none
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 200
      --dependency http://${proxy.stock}/work --attempts 3 --backoff 10ms --retry-budget ${var.budget}
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
target: http://127.0.0.1:${port.orders}/call
phases:
  - {name: calm, rate: 50/s, duration: 500ms}
  - name: outage
    rate: 50/s
    duration: 2s
    faults: {stock: {status: 503}}
    assert:
      - retries: {proxy: stock, budget: 1.2}
