# Checks your backend against each change of PyTorch that the cross-repository CI relay announces.
# Copy this to .github/workflows/, and action.yml to .github/actions/openreg-conform/.
name: conformance on PyTorch's changes
on:
  repository_dispatch:
    types: [pull_request, push]

permissions:
  contents: read
  id-token: write  # The relay knows your repository by this token. At level L1, leave out this and the callbacks.

jobs:
  conformance:
    if: ${{ github.event.client_payload.payload.action != 'closed' }}
    runs-on: self-hosted  # It builds anyone's pull request, so use a runner that is discarded after each job.
    env:
      COMMIT: ${{ github.event.client_payload.payload.pull_request.head.sha || github.event.client_payload.payload.after }}
    steps:
      - uses: pytorch/test-infra/.github/actions/cross-repo-ci-relay-callback@main
        with:
          status: in_progress
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Your own script. It installs PyTorch at that commit, then your backend, and then openreg-conform.
      - run: ci/install.sh "$COMMIT"
      - id: conformance
        uses: ./.github/actions/openreg-conform
        with:
          config: conformance.json
          flags: |
            --label
            PyTorch ${{ env.COMMIT }}
      - id: counts
        if: ${{ !cancelled() && hashFiles('conformance-report/report.json') }}
        run: |
          counts=$(jq -c '[.results[].outcome] | {
            passed: map(select(. == "pass")) | length,
            failed: map(select(IN("fail", "crash", "timeout", "error"))) | length,
            skipped: map(select(IN("unsupported", "blocked", "skipped", "not_run"))) | length
          }' conformance-report/report.json)
          echo "json=$counts" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        id: report
        if: ${{ !cancelled() }}
        with:
          name: conformance-report
          path: conformance-report
      - uses: pytorch/test-infra/.github/actions/cross-repo-ci-relay-callback@main
        if: ${{ always() }}
        with:
          status: completed
          conclusion: ${{ job.status }}
          test-results: ${{ steps.counts.outputs.json }}
          artifact-url: ${{ steps.report.outputs.artifact-url }}
