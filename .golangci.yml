version: "2"
run:
  build-tags: [e2e]
linters:
  enable: [bodyclose, depguard, errorlint, forbidigo, gochecknoinits, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        assertions:
          files: ["!**/e2e/**", "!**/examples/**"]
          deny:
            - {pkg: github.com/onsi, desc: only e2e asserts through Ginkgo and Gomega}
            - {pkg: sigs.k8s.io/cluster-api/test/framework, desc: it asserts through Gomega}
            - {pkg: github.com/capsize-e2e/capsize/e2e, desc: imports run from e2e to framework to chaos}
        chaos:
          files: ["**/chaos/*.go", "!$test"]
          deny:
            - {pkg: github.com/capsize-e2e/capsize, desc: imports run from e2e to framework to chaos}
        govmomi:
          files: ["!**/fixtures/vsphere/**"]
          deny:
            - {pkg: github.com/vmware/govmomi, desc: only fixtures/vsphere imports govmomi}
        stand-ins:
          files: ["!**/fixtures/vsphere/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/capsize-e2e/capsize/fixtures/vsphere, desc: only cmd and our own suites wire the stand-ins in}
        fakes:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: use a real API server}
    forbidigo:
      forbid:
        - {pattern: '^(os\.Exit|log\.Fatal.*|panic)$', msg: library code returns errors}
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '^cmd/|(^|/)main\.go$|_test\.go$', linters: [forbidigo]}
      - {path: '(^|/)e2e/', text: dot-imports, linters: [revive]}
      - {path: 'internal/', text: '^exported: ', linters: [revive]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/capsize-e2e/capsize]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
