vars: {program: null, bug: none}
services:
  api:
    run: ["${var.program}", "--listen=127.0.0.1:${port.api}", "--bug=${var.bug}"]
target: http://127.0.0.1:${port.api}/work
phases:
  - {name: calm, rate: 50/s, duration: 1s}
  - rate: 50/s
    duration: 2s
    signals: {api: TERM}
    assert:
      - drains: {service: api, within: 1500ms}
