# A health check that shares the queue fails under overload, and the
# orchestrator then restarts a service that was only busy.
#
#   overload run health                            fails
#   overload run health --set queue_health=false   passes
name: health
vars:
  queue_health: true
services:
  orders:
    run: ${overload} lab --listen 127.0.0.1:${port.orders} --workers 4 --service-time 50ms --queue 16 --queue-health=${var.queue_health}
target: http://127.0.0.1:${port.orders}/work
requests:
  work: {url: /work}
  health: {url: /healthz, timeout: 1s, keep_alive: false}   # as a kubelet sends it
phases:
  - {name: calm, rate: {work: 20/s}, duration: 500ms}
  - name: surge
    rate: {work: 200/s, health: 17/s}
    duration: 3s
    assert:
      - protects: {request: health}
