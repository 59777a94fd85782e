vars: {limit: correct}
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200 --service-time 150ms
  orders:
    run: >-
      node ../../testserver/testdata/caller.js --listen=127.0.0.1:${port.orders}
      --dependency=http://${proxy.stock} --max-calls=3 --limit=${var.limit}
proxies:
  stock:
    upstream: 127.0.0.1:${port.stock}
    protocol: http
target: http://127.0.0.1:${port.orders}
phases:
  - name: calm # on a busy machine Node refills a slot late, and only this shows that no more were at work
    rate: 8/s
    duration: 2s
  - name: surge
    rate: 60/s
    duration: 4s
    assert:
      - concurrency_limit: {proxy: stock, max: 3}
