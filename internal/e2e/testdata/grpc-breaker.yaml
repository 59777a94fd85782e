vars: {listen: null, upstream: null}
proxies:
  stock:
    listen: ${var.listen}
    upstream: ${var.upstream}
    protocol: http
phases:
  - {name: calm, rate: 40/s, duration: 1s}
  - name: outage
    rate: 40/s
    duration: 2500ms
    faults: {stock: {status: INTERNAL}}
    assert:
      - breaker: {proxy: stock, opens_within: 1s}
