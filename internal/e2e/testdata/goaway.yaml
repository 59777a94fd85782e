# With a longer round trip, requests are on their way whenever the server ends a connection.
protocol: http2
phases:
  - rate: 1000/s
    duration: 2s
    faults: {target: {latency: 10ms}}
    assert:
      - ok.share >= 100%
      - reset.count == 0
