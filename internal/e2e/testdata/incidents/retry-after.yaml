vars: {program: null, bug: none}
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  api:
    run: ["${var.program}", "--listen=127.0.0.1:${port.api}", "--bug=${var.bug}", "--dependency=http://${proxy.stock}"]
proxies:
  stock: {upstream: "127.0.0.1:${port.stock}", protocol: http, correlate: X-Request-Id}
target: http://127.0.0.1:${port.api}/retry-after
timeout: 2s
phases:
  - {name: calm, rate: 20/s, duration: 1s}
  - rate: 20/s
    duration: 1s
    faults: {stock: {status: 503, retry_after: 1s}}
    assert:
      - retries: {proxy: stock, retry_after: true}
