# Copy this to .github/workflows/conformance.yml, and action.yml to .github/actions/openreg-conform/.
name: conformance
on: [push, pull_request]

jobs:
  shard:
    runs-on: self-hosted  # With the device, the built backend and openreg-conform.
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/openreg-conform
        continue-on-error: true  # The merge is the gate, and it refuses a shard that is missing.
        with:
          config: conformance.json
          shard: ${{ matrix.shard }}/4
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: conformance-report/report.json
          overwrite: true

  gate:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: self-hosted  # It needs openreg-conform, and no device.
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - uses: ./.github/actions/openreg-conform
        with:
          merge: shards
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: conformance-report
          path: conformance-report
