vars: {listen: null, upstream: null}
proxies:
  stock:
    listen: ${var.listen}
    upstream: ${var.upstream}
    protocol: http
phases:
  - name: surge
    rate: 100/s
    duration: 2s
    faults: {stock: {latency: 100ms}}
    assert:
      - concurrency_limit: {proxy: stock, max: 3}
