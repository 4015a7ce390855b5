version: "2"
run:
  build-tags: [e2e]
linters:
  enable: [bodyclose, depguard, errorlint, forbidigo, gochecknoinits, lll, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, usestdlibvars]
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
        simulation:
          files: ["!**/fixtures/vsphere/**", "!**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/capsize-e2e/capsize/fixtures/vsphere, desc: only cmd and our own suites link the simulated vSphere}
        fakes:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: use a real API server}
        # The layers of internal/, lowest first. Each rule lists the packages that may not import a layer.
        layer-yamlfile:
          files: ["**/internal/sys/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/yamlfile, desc: imports run down the layers}]
        layer-kube:
          files: ["**/internal/{sys,yamlfile}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/kube, desc: imports run down the layers}]
        layer-e2econfig:
          files: ["**/internal/{sys,yamlfile,kube,policy}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/e2econfig, desc: imports run down the layers}]
        layer-policy:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/policy, desc: imports run down the layers}]
        layer-timeline:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/timeline, desc: imports run down the layers}]
        layer-crashes:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/crashes, desc: imports run down the layers}]
        layer-hostapi:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/hostapi, desc: imports run down the layers}]
        layer-diagnose:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/diagnose, desc: imports run down the layers}]
        layer-check:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,faults}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/check, desc: imports run down the layers}]
        layer-faults:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/faults, desc: imports run down the layers}]
        layer-steps:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/steps, desc: imports run down the layers}]
        layer-scenarios:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/scenarios, desc: imports run down the layers}]
        layer-runner:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps,scenarios}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/runner, desc: imports run down the layers}]
        layer-providers:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps,scenarios,runner}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/providers, desc: imports run down the layers}]
        layer-host:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps,scenarios,runner,providers}/**", "**/framework/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/capsize-e2e/capsize/internal/hostapi]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/host, desc: imports run down the layers}]
        layer-report:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps,scenarios,runner,providers,host}/**", "**/framework/*.go", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/report, desc: imports run down the layers}]
        layer-cli:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps,scenarios,runner,providers,host,report}/**", "**/framework/*.go", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/internal/cli, desc: imports run down the layers}]
        layer-framework:
          files: ["**/internal/{sys,yamlfile,kube,e2econfig,policy,timeline,crashes,hostapi,diagnose,check,faults,steps,scenarios,runner,providers,host}/**", "!$test"]
          deny: [{pkg: github.com/capsize-e2e/capsize/framework, desc: imports run down the layers}]
    lll:
      line-length: 120
      tab-width: 4
    forbidigo:
      forbid:
        - {pattern: '^(os\.Exit|log\.Fatal.*|panic)$', msg: library code returns errors}
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '^cmd/|(^|/)main\.go$|_test\.go$', linters: [forbidigo]}
      # The pins on each release stay as they were written.
      - {path: 'released', linters: [lll]}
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
