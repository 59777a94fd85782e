vars: {program: null, bug: none}
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  api:
    run: ["${var.program}", "--listen=127.0.0.1:${port.api}", "--bug=${var.bug}", "--dependency=http://${proxy.stock}"]
proxies:
  stock: {upstream: "127.0.0.1:${port.stock}", protocol: http, correlate: X-Request-Id}
target: http://127.0.0.1:${port.api}/budget
timeout: 2s
phases:
  - {name: calm, rate: 30/s, duration: 1s}
  - rate: 30/s
    duration: 2s
    faults: {stock: {status: 503}}
    assert:
      - retries: {proxy: stock, budget: 1.2}
