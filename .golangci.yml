version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: context-as-argument
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # The import rules of docs/architecture.md. Tests may reach further.
    depguard:
      rules:
        leaves:
          files: ["**/history/*.go", "**/internal/descriptors/*.go", "**/internal/epoll/*.go", "**/internal/units/*.go", "**/internal/timer/*.go", "**/internal/suggest/*.go", "!$test"]
          deny:
            - {pkg: github.com/overload/overload, desc: this package imports nothing of ours}
        public:
          files: ["**/attack/*.go", "**/faults/*.go", "**/assert/*.go", "**/internal/queueing/*.go", "!**/ci/bench/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/overload/overload/history
            - github.com/overload/overload/internal/descriptors
            - github.com/overload/overload/internal/epoll
            - github.com/overload/overload/internal/queueing
            - github.com/overload/overload/internal/suggest
            - github.com/overload/overload/internal/timer
            - github.com/overload/overload/internal/units
          deny:
            - {pkg: github.com/overload/overload, desc: "attack, faults and assert meet only in history"}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
