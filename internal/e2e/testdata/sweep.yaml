vars: {size: 1, rate: 100/s, idle: 1}
requests:
  page: {url: "/${var.size}"}
phases:
  - {rate: "${var.rate}", duration: 300ms, assert: [failed.count == 0]}
