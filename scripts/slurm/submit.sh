#!/usr/bin/env bash
# Submits `pointbench run` as a Slurm job array, and `pointbench report` as a job that waits for it.
# With `label` as the first argument after --, it submits that command as an array instead.
set -euo pipefail

refuse() {
    echo "error: $1" >&2
    echo "usage: $0 SHARDS [SBATCH_OPTION...] -- [ARGUMENT_OF_RUN...]" >&2
    echo "       $0 SHARDS [SBATCH_OPTION...] -- label ARGUMENT_OF_LABEL..." >&2
    exit 2
}

[[ ${1-} =~ ^[1-9][0-9]*$ ]] || refuse "SHARDS must be a whole number from 1"
shards=$1
shift
slurm=()
while [[ ${1-} != -- ]]; do
    (($#)) || refuse "there is no -- before the arguments of run"
    slurm+=("$1")
    shift
done
shift
[[ ${1-} == label ]] || set -- run "$@"
command=("$@")
program=$(command -v "${POINTBENCH:-pointbench}") || refuse "pointbench is not on the PATH; set POINTBENCH to its path"

# The report needs the results folder, and the scenes for its renders.
out=results
data=()
while (($#)); do
    case $1 in
        --out) out=${2-} ;;
        --out=*) out=${1#*=} ;;
        --data-dir | --catalogue) data+=("$1" "${2-}") ;;
        --data-dir=* | --catalogue=*) data+=("$1") ;;
    esac
    shift
done

here=$(dirname "$0")
array=$(sbatch --parsable ${slurm[@]+"${slurm[@]}"} --array="1-$shards" \
    "$here/shard.sbatch" "$shards" "$program" "${command[@]}")
# The answer is JOB, or JOB;CLUSTER.
array=${array%%;*}
if [[ ${command[0]} == label ]]; then
    echo "shards: job $array"
    exit
fi
# `afterany`, so that a shard that fails or runs out of time still leaves a report of what was done.
report=$(sbatch --parsable ${slurm[@]+"${slurm[@]}"} --dependency="afterany:$array" \
    "$here/report.sbatch" "$program" ${data[@]+"${data[@]}"} -- "$out")
echo "shards: job $array; report: job ${report%%;*}"
