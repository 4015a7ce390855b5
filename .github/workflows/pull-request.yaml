name: Pull request
on: pull_request
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        targets: [lint vet test, test-race, e2e-defects, e2e-verdicts, e2e-adoption, explore]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make ${{ matrix.targets }}
        env: {EXPLORE_BUDGET: 4m, EXPLORE_SEED: 1}
  scenarios:
    uses: ./.github/workflows/scenarios.yaml
    with:
      targets: >-
        [{"backend": "local", "provider": "capd-inmemory"},
         {"backend": "local", "provider": "vsphere-sim"}]
