#!/bin/sh
#SBATCH --job-name=hearsay
#SBATCH --array=0-7
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
# sbatch study.sbatch SCENARIO --out DIR, where every node can reach DIR. Each task takes its shard from the array.
exec hearsay run "$@"
