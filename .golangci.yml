version: "2"
run:
  build-tags: [disable_grpc_modules]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, unconvert]
  settings:
    depguard:
      rules:
        internal:
          files: ["**/internal/**", "!**/worker/internal/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: internal packages know nothing of Temporal}
            - {pkg: github.com/infersweep/infersweep/activities, desc: imports run from cmd down to internal}
            - {pkg: github.com/infersweep/infersweep/workflows, desc: imports run from cmd down to internal}
            - {pkg: github.com/infersweep/infersweep/worker, desc: imports run from cmd down to internal}
        activities:
          files: ["**/activities/**"]
          deny:
            - {pkg: github.com/infersweep/infersweep/workflows, desc: imports run from cmd down to internal}
            - {pkg: github.com/infersweep/infersweep/worker, desc: imports run from cmd down to internal}
        workflows:
          files: ["**/workflows/**"]
          deny:
            - {pkg: github.com/infersweep/infersweep/worker, desc: imports run from cmd down to internal}
        server:
          files: ["!**/worker/internal/embedded/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: one package imports the server so that the rest link quickly}
formatters:
  enable: [gofmt]
