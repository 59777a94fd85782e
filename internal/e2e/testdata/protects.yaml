# A health check, a request with priority and a quiet tenant, beside a noisy one. The target is given.
requests:
  noisy: {url: /work, headers: {X-Tenant: noisy}}
  health: {url: /healthz, keep_alive: false}
  urgent: {url: /work, headers: {X-Tenant: noisy, X-Priority: high}}
  quiet: {url: /work, headers: {X-Tenant: quiet}}
vars: {rate: 150/s}
timeout: 1s
phases:
  - {name: calm, rate: {noisy: 20/s}, duration: 1s}
  - rate: {noisy: "${var.rate}", health: 13/s, urgent: 13/s, quiet: 13/s}
    duration: 4s
    assert:
      - protects: {request: health}
      - protects: {request: urgent}
      - protects: {request: quiet}
