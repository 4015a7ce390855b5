# The sharded matrix, which the other workflows call.
name: Scenarios
on:
  workflow_call:
    inputs:
      targets:
        description: A JSON list of backends with their providers
        required: true
        type: string
permissions:
  contents: read
jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(inputs.targets) }}
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - run: make shard
        env:
          BACKEND: ${{ matrix.target.backend }}
          PROVIDERS: ${{ matrix.target.provider }}
          SHARD: ${{ matrix.shard }}/2
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.target.backend }}-${{ matrix.target.provider }}-${{ matrix.shard }}
          path: _artifacts
  summary:
    needs: shard
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/setup
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: _artifacts
      - run: make summary
      - if: always()
        run: cat _report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: _report
      - name: A shard that left nothing to merge has not passed
        if: needs.shard.result != 'success'
        run: exit 1
