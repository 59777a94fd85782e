vars: {listen: null, upstream: null}
proxies:
  stock:
    listen: ${var.listen}
    upstream: ${var.upstream}
    protocol: http
    correlate: X-Request-Id
phases:
  - name: outage
    rate: 40/s
    duration: 1s
    faults: {stock: {status: UNAVAILABLE}}
    assert:
      - retries: {proxy: stock, max: 3}
      - retries: {proxy: stock, max: 2}
      - proxy.stock.calls == 120
