timeout: 5s
proxies:
  stock:
    listen: ${var.proxy}
    upstream: ${var.stock}
    protocol: http
phases:
  - name: outage
    burst: 30
    faults: {stock: hang}
    assert:
      - gives_up: {proxy: stock, within: 3s}
