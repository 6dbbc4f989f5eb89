#!/usr/bin/env bash
# Runs one sdsp command on a Ray cluster that spans the allocation. Submit it with sdsp on PATH:
#   sbatch --nodes=4 --gpus-per-node=1 cluster/slurm.sh sweep movielens --out file:///shared/ml
#SBATCH --job-name=sdsp
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
: "${SLURM_JOB_ID:?submit this script with sbatch}" "${1:?give the arguments for sdsp}"

unset RAY_ADDRESS RAY_AUTH_TOKEN # either would override this job's own
export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0 # draining holds a cancelled job up for 30 seconds
export MLFLOW_DISABLE_TELEMETRY=true
export PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local} # Ray runs with another HOME

# Starts this node's Ray in the background. The token comes on stdin, and so is never in `ps`.
start_ray() {
  scratch=$(mktemp -d "/tmp/sdsp-$SLURM_JOB_ID.XXXXXX") # short, since it holds Unix sockets
  trap stop_ray EXIT
  export RAY_AUTH_TOKEN_PATH=$scratch/token
  (umask 077 && cat >"$RAY_AUTH_TOKEN_PATH")
  # With this file in HOME, Ray does not ask cloud metadata addresses where it is.
  echo '{}' >"$scratch/ray_bootstrap_config.yaml"

  # Ray would size itself to the whole machine.
  local share=(--num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}")
  if ((${SLURM_MEM_PER_NODE:-0})); then
    share+=(--object-store-memory=$((SLURM_MEM_PER_NODE * 2 ** 20 / 4)))
  fi
  # Port 0 takes any free one, so jobs can share a node. Ray makes its temp folder writable by
  # everyone, so that goes inside the private one.
  HOME=$scratch AUTOSCALER_METRIC_PORT=0 DASHBOARD_METRIC_PORT=0 \
    ray start --block --temp-dir="$scratch/ray" "${share[@]}" --resources='{"TPU": 0}' \
    --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0 \
    --log-color=false "$@" &
  ray_pid=$!
}

# shellcheck disable=SC2317,SC2329 # the EXIT trap calls it
stop_ray() {
  trap '' TERM USR1
  rm -rf "$scratch" # first as well as last, since Slurm may kill this shell in between
  # Signalled itself, srun would kill the workers before they had removed their folders.
  # In a job that is already cancelled, scancel hangs.
  [[ -z ${srun_pid:-} ]] || timeout 5 scancel --quiet --signal=TERM "$SLURM_JOB_ID" || true
  kill "${ray_pid:-}" 2>/dev/null || true
  wait
  rm -rf "$scratch"
}

# Ray Client's server can neither be turned off nor take port 0.
spare=$((20000 + SLURM_JOB_ID % 10000))
while [[ -n $(ss -Hltn "sport = :$spare") ]]; do ((spare++)); done
start_ray --head --port=0 --ray-client-server-port="$spare" --include-dashboard=false \
  < <(python -c 'import secrets; print(secrets.token_hex(32))')
until [[ -s $scratch/ray/ray_current_cluster ]]; do
  kill -0 "$ray_pid" 2>/dev/null || { echo "The Ray head did not start." >&2 && exit 1; }
  sleep 1
done
address=$(<"$scratch/ray/ray_current_cluster")

if ((others = SLURM_JOB_NUM_NODES - 1)); then
  srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --export=ALL \
    --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 \
    bash -euc "$(declare -f start_ray stop_ray)
      trap 'exit 0' TERM; start_ray --address=$address; wait" <"$RAY_AUTH_TOKEN_PATH" &
  srun_pid=$!
fi

# sdsp shares out the nodes that it finds at its start.
python - "$address" "$SLURM_JOB_NUM_NODES" <<'PYTHON'
import sys, time, ray

ray.init(sys.argv[1], logging_level="ERROR")
wanted, deadline = int(sys.argv[2]), time.monotonic() + 300
while (joined := sum(node["Alive"] for node in ray.nodes())) < wanted:
    if time.monotonic() > deadline:
        sys.exit(f"Only {joined} of {wanted} nodes joined Ray in five minutes.")
    time.sleep(1)
print(f"Ray is up at {sys.argv[1]} on {joined} node(s).")
PYTHON

# In the background, because bash holds a trap back until a foreground command has ended.
sdsp "$@" --address "$address" &
sdsp_pid=$!
trap 'kill -TERM "$sdsp_pid" 2>/dev/null || true' USR1 # the time limit is near
trap : TERM # cancelled or preempted: Slurm signals sdsp itself, and twice would cut its stop short
while kill -0 "$sdsp_pid" 2>/dev/null; do wait "$sdsp_pid" || true; done # a signal ends a wait
wait "$sdsp_pid"
