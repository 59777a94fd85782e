timeout: 5s
phases:
  - name: burst
    burst: 30
    assert:
      - rejected.count >= 1
      - timeout.count == 0
