vars: {queue: -1}
services:
  jobs:
    run: node ../../testserver/testdata/queue.js --listen=127.0.0.1:${port.jobs} --workers=4 --service-time=80 --queue=${var.queue}
target: http://127.0.0.1:${port.jobs}
timeout: 1s
requests:
  work:
    url: /
    retry: {attempts: 3, backoff: 50ms}
phases:
  - {name: calm, rate: 25/s, duration: 2s}
  - {name: spike, rate: 150/s, duration: 1500ms}
  - name: after
    rate: 25/s
    duration: 5s
    assert:
      - recovers: {within: 3s, baseline: calm}
