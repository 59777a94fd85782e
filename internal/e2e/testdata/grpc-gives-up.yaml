vars: {listen: null, upstream: null}
proxies:
  stock:
    listen: ${var.listen}
    upstream: ${var.upstream}
    protocol: http
timeout: 1s
phases:
  - {name: calm, rate: 40/s, duration: 500ms}
  - name: outage
    rate: 40/s
    duration: 1500ms
    faults: {stock: hang}
    assert:
      - gives_up: {proxy: stock, within: 700ms}
