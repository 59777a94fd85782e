vars: {nginx: null, dir: null, address: null, signal: null}
services:
  front:
    run: ["${var.nginx}", -p, "${var.dir}", -e, stderr, -c, "${var.dir}/config"]
    ready: ${var.address}
target: http://${var.address}/work
phases:
  - {name: calm, rate: 40/s, duration: 1s}
  - rate: 40/s
    duration: 1500ms
    signals: {front: "${var.signal}"}
    assert:
      - drains: {service: front, within: 1200ms}
  - rate: 40/s
    duration: 500ms
    assert:
      - ok.share == 100%
