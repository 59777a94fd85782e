timeout: 1s
phases:
  - name: surge
    rate: 3x capacity
    duration: 5s
    assert:
      - queue_bounded
      - rejections_fast
