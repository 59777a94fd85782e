# Work for a caller who has left crowds out those who still wait.
#
#   overload run abandoned                      fails
#   overload run abandoned --set cancels=true   passes
name: abandoned
vars:
  cancels: false
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 200
      --dependency http://${proxy.stock}/work --cancel-calls=${var.cancels}
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
    correlate: X-Request-Id
target: http://127.0.0.1:${port.orders}/call
phases:
  - {name: calm, rate: 30/s, duration: 500ms}
  - name: leaving
    rate: 30/s
    duration: 1500ms
    abandon: {after: 150ms}
    faults: {stock: {latency: 1s}}
    assert:
      - drops_abandoned: {proxy: stock, within: 300ms}
