#!/usr/bin/env bash
#SBATCH --job-name=pointbench-report
# The job that follows the array of submit.sh. Arguments: PROGRAM [ARGUMENT_OF_REPORT...]
set -euo pipefail
exec "$1" report "${@:2}"
