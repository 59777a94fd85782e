# A dependency that sheds load says when to come back. Sooner is more load.
#
#   overload run retry-after                    fails
#   overload run retry-after --set obeys=true   passes
name: retry-after
vars:
  obeys: false
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 200
      --dependency http://${proxy.stock}/work --attempts 2 --backoff 50ms --retry-after=${var.obeys}
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
    correlate: X-Request-Id
target: http://127.0.0.1:${port.orders}/call
phases:
  - {name: calm, rate: 30/s, duration: 500ms}
  - name: outage
    rate: 30/s
    duration: 1s
    faults: {stock: {status: 503, retry_after: 1s}}
    assert:
      - retries: {proxy: stock, retry_after: true}
