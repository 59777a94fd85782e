# A short outage vanishes in the average of a long phase.
#
#   overload run blip                     fails
#   overload run blip --set outage=none   passes
name: blip
vars:
  outage: 800ms
services:
  orders:
    run: ${overload} lab --listen 127.0.0.1:${port.orders} --workers 20 --outage ${var.outage}
target: http://127.0.0.1:${port.orders}/work
timeout: 1s   # a longer freeze is an outage too
phases:
  - name: steady
    rate: 40/s
    duration: 4s
    assert:
      - ok.share >= 75%
      - ok.share >= 75% per 1s
