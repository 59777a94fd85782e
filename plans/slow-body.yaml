# A timeout that ends when the headers arrive waits for the body for ever.
#
#   overload run slow-body                            fails
#   overload run slow-body --set only_headers=false   passes
name: slow-body
vars:
  only_headers: true
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 200
      --dependency http://${proxy.stock}/work --response-timeout 200ms --only-headers=${var.only_headers}
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
target: http://127.0.0.1:${port.orders}/call
timeout: 1500ms
phases:
  - {name: calm, rate: 30/s, duration: 500ms}
  - name: outage
    rate: 30/s
    duration: 1500ms
    faults: {stock: {hang: body}}
    assert:
      - gives_up: {proxy: stock, within: 700ms}
