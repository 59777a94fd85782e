vars: {program: null, bug: none}
services:
  api:
    run: ["${var.program}", "--listen=127.0.0.1:${port.api}", "--bug=${var.bug}"]
target: http://127.0.0.1:${port.api}/work
phases:
  - {name: calm, rate: 20/s, duration: 1500ms}
  - {name: leaving, rate: 20/s, duration: 1s, abandon: {after: 100ms}}
  - {name: filling, rate: 2x capacity, duration: 500ms}
  - rate: 2x capacity
    duration: 3s
    assert:
      - ok.rate >= 0.8x capacity
