timeout: 1m
phases:
  - name: few
    burst: 3
    assert:
      - ok.count == 3
      - ok.count == 4
      - ok.p99 < 1m
