vars: {program: null, bug: none}
services:
  api:
    run: ["${var.program}", "--listen=127.0.0.1:${port.api}", "--bug=${var.bug}"]
target: http://127.0.0.1:${port.api}/blip
phases:
  - rate: 30/s
    duration: 4s
    assert:
      - ok.share >= 60% per 1s
