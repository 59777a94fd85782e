services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 200
  orders:
    run: ${overload} lab --listen 127.0.0.1:${port.orders} --workers 200 --dependency http://127.0.0.1:${port.stock} --response-timeout 500ms
target: http://127.0.0.1:${port.orders}/call
phases:
  - {name: frozen, rate: 20/s, duration: 500ms, drain: true, signals: {stock: STOP}, assert: ok.count == 0}
  - {name: thawed, rate: 20/s, duration: 500ms, drain: true, assert: ok.share == 100%}
  - {name: crashed, rate: 20/s, duration: 500ms, drain: true, signals: {stock: sigkill}, assert: ok.count == 0}
  - {name: restarted, rate: 20/s, duration: 500ms, drain: true, assert: ok.share == 100%}
  - {name: last, rate: 20/s, duration: 200ms, signals: {stock: STOP}}
