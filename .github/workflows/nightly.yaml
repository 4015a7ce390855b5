name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 270 # e2e-sabotage is the longest.
    strategy:
      fail-fast: false
      matrix:
        targets: [e2e, e2e-life, e2e-history, e2e-runner, e2e-sabotage, e2e-shapes, e2e-explain, e2e-explore]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make ${{ matrix.targets }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ matrix.targets }}
          path: _artifacts
          if-no-files-found: ignore
  explore:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      # It takes the date as its seed.
      - run: make explore
        env:
          SHARD: ${{ matrix.shard }}/2
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: exploration-${{ matrix.shard }}
          path: _artifacts
  coverage:
    needs: explore
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v4
        with:
          pattern: exploration-*
          path: _artifacts
      - run: make summary
      - if: always()
        run: cat _report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: coverage
          path: _report
  releases:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - {version: v1.10.10, provider: capd-inmemory}
          - {version: v1.11.10, provider: vsphere-sim}
          - {version: v1.12.10, provider: vsphere-sim}
          - {version: v1.13.6, provider: vsphere-sim}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make e2e ALL=1
        env:
          CAPI_VERSION: ${{ matrix.version }}
          PROVIDERS: ${{ matrix.provider }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: release-${{ matrix.version }}
          path: _artifacts
          if-no-files-found: ignore
  scenarios:
    uses: ./.github/workflows/scenarios.yaml
    with:
      targets: >-
        [{"backend": "local", "provider": "capd-inmemory"},
         {"backend": "local", "provider": "vsphere-sim"},
         {"backend": "kind", "provider": "capd-docker"},
         {"backend": "kind", "provider": "vsphere-sim"}]
