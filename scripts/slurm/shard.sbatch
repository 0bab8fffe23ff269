#!/usr/bin/env bash
#SBATCH --job-name=pointbench-shard
#SBATCH --requeue
# One task of the array of submit.sh. Arguments: SHARDS PROGRAM [ARGUMENT_OF_RUN...]
set -euo pipefail
exec "$2" run --shard "$SLURM_ARRAY_TASK_ID/$1" "${@:3}"
