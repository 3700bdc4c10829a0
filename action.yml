name: openreg-conform
description: Checks a PyTorch PrivateUse1 backend, or merges shards, and shows the verdict in the step summary.

inputs:
  backend:
    description: A library, a Python module or auto. It may be left to the config.
    default: ""
  config:
    description: The config file.
    default: ""
  baseline:
    description: The baseline file.
    default: ""
  shard:
    description: K/N, for one job of a matrix.
    default: ""
  merge:
    description: A folder with the output folder of each shard in it. They are merged, and nothing is run.
    default: ""
  flags:
    description: Further words for the command line, one on each line.
    default: ""
  out:
    description: The folder for the reports.
    default: conformance-report

outputs:
  exit-code:
    description: That of openreg-conform. Any but 0 also fails the step.
    value: ${{ steps.check.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: check
      shell: bash
      # Inputs come through the environment, so that they stay text.
      env:
        BACKEND: ${{ inputs.backend }}
        CONFIG: ${{ inputs.config }}
        BASELINE: ${{ inputs.baseline }}
        SHARD: ${{ inputs.shard }}
        MERGE: ${{ inputs.merge }}
        FLAGS: ${{ inputs.flags }}
        OUT: ${{ inputs.out }}
      run: |
        if [[ -n $MERGE ]]; then
          words=(merge "$MERGE"/*/)
        else
          words=(run ${BACKEND:+--backend "$BACKEND"} ${CONFIG:+--config "$CONFIG"})
          words+=(${BASELINE:+--baseline "$BASELINE"} ${SHARD:+--shard "$SHARD"})
        fi
        while IFS= read -r word; do
          [[ -z $word ]] || words+=("$word")
        done <<<"$FLAGS"

        code=0
        openreg-conform "${words[@]}" --out "$OUT" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [[ $code != 2 && -f $OUT/summary.md ]]; then
          cat "$OUT/summary.md"
        else
          echo "# openreg-conform wrote no report (exit code $code); see the log"
        fi >>"$GITHUB_STEP_SUMMARY"
        exit "$code"
