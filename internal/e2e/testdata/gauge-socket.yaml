target: http://service.invalid
unix_socket: ${var.socket}
gauges:
  waiting: {url: /metrics, metric: waiting}
phases:
  - {rate: 50/s, duration: 1s, assert: [gauge.waiting.max < 10]}
