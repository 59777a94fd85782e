package demos

// Audit is the demo that audits a service, where the others run a plan.
var Audit = Demo{Name: "audit", Summary: "An audit finds what a service lacks, with no phases or checks written"}

// AuditPlan is its service: no limit on its queue, no timeouts, and eager retries.
const AuditPlan = `# overload audit FILE takes the services, proxies and requests of a plan, and needs no phases.
services:
  stock:
    run: ${overload} lab --listen 127.0.0.1:${port.stock} --workers 64 --service-time 20ms
  orders:
    run: >-
      ${overload} lab --listen 127.0.0.1:${port.orders} --workers 4 --service-time 20ms
      --dependency http://${proxy.stock}/work --attempts 6
proxies:
  stock: {upstream: "127.0.0.1:${port.stock}", protocol: http}
target: http://127.0.0.1:${port.orders}
timeout: 1s
requests:
  order: {url: /call}
  list: {url: /work}
`

// AuditVerdicts has the questions that the demo asks, and the verdict that each is there to show.
var AuditVerdicts = map[string]string{"bounded": "fail", "response_timeout": "fail", "retries": "fail", "isolation": "fail", "survival": "pass"}
