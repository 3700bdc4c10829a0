#!/usr/bin/env bash
# Run this on a login node, in a folder that the compute nodes share. Its arguments go to sbatch, as
# --partition and --gres. Its exit code is the gate.
set -euo pipefail

shards=4
mkdir -p shards
folder=$(mktemp -d shards/XXXXXX)

# A task that is preempted and requeued goes on from its journal. The merge refuses a shard that is missing.
sbatch --wait --requeue --array="1-$shards" --output="$folder/%a.log" "$@" --wrap "exec openreg-conform \
  --config conformance.json --resume --shard \$SLURM_ARRAY_TASK_ID/$shards --out $folder/\$SLURM_ARRAY_TASK_ID" || true

exec openreg-conform merge "$folder"/*/ --out conformance-report
