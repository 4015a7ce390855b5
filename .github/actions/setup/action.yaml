name: Set up
description: Go, and the caches of its modules, its builds and Capsize's pinned programs
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
        cache-dependency-path: |
          go.sum
          tools/*.sum
    - uses: actions/cache@v4
      with:
        path: ~/.cache/capsize
        key: capsize-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('config/pins/*', 'internal/host/assets/pins.go') }}
    - name: Allow the network namespaces that contain a run
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
