vars: {program: null, bug: none}
services:
  api:
    run: ["${var.program}", "--listen=127.0.0.1:${port.api}", "--bug=${var.bug}"]
target: http://127.0.0.1:${port.api}/work
requests:
  work: {url: /work}
  health: {url: /health, keep_alive: false, timeout: 1s}
phases:
  - {name: calm, rate: {work: 20/s}, duration: 1s}
  - rate: {work: 250/s, health: 17/s}
    duration: 3s
    assert:
      - protects: {request: health}
