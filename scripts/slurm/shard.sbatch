#!/usr/bin/env bash
#SBATCH --job-name=pointbench-shard
#SBATCH --requeue
# One task of the array of submit.sh. Arguments: SHARDS PROGRAM run|label [ARGUMENT...]
set -euo pipefail
exec "$2" "$3" --shard "$SLURM_ARRAY_TASK_ID/$1" "${@:4}"
