#!/usr/bin/env bash
# Runs a command beside a private Docker engine, in a network namespace with no route out,
# and removes both afterwards. It needs root and Debian's docker.io.
#
#   scripts/sealed.sh COMMAND [ARGUMENT]...
set -euo pipefail

fail() {
  echo "sealed.sh: $*" >&2
  exit 3
}

# Inside the namespaces this script is process 1, so the kernel ends every other one with it.
inside() {
  local dir=$1 status=0
  shift
  ip link set lo up
  # Containerd keeps its shims' sockets at a fixed path.
  mkdir -p /run/containerd /run/docker
  mount -t tmpfs tmpfs /run/containerd
  mount -t tmpfs tmpfs /run/docker
  export DOCKER_HOST="unix://$dir/docker.sock" CAPSIZE_IMAGES=offline
  unset DOCKER_CONTEXT DOCKER_TLS_VERIFY HTTP_PROXY HTTPS_PROXY http_proxy https_proxy

  write_runtime >"$dir/runtime"
  chmod +x "$dir/runtime"
  echo '{}' >"$dir/daemon.json"
  # In a session of its own, the engine outlives Ctrl-C for as long as the command needs to clean up.
  setsid dockerd --config-file "$dir/daemon.json" --host "$DOCKER_HOST" --pidfile "$dir/pid" --data-root "$dir/data" --exec-root "$dir/exec" \
    --add-runtime "sealed=$dir/runtime" --default-runtime sealed --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "/${dir##*/}" \
    >"$dir/log" 2>&1 &
  local engine=$!
  until docker version >/dev/null 2>&1; do
    kill -0 "$engine" 2>/dev/null || fail "the engine did not start:"$'\n'"$(tail -n 15 "$dir/log")"
    sleep 0.2
  done

  # env restores the interrupt signal, which a shell has its background commands ignore.
  env --default-signal=INT "$@" <&0 &
  local command=$!
  trap : INT
  trap 'kill -TERM "$command"' TERM
  while kill -0 "$command" 2>/dev/null; do wait "$command" || true; done
  wait "$command" || status=$?
  if [ -n "$(docker ps -aq)$(docker volume ls -q)$(docker network ls -qf type=custom)" ]; then
    echo "sealed.sh: the command left containers, volumes or networks behind; they go with the engine" >&2
  fi
  return "$status"
}

# The engine asks for every capability for a privileged container, and runc fails on one that
# this host lacks. The runtime drops CAP_SYS_RESOURCE, the usual one, if it is missing.
write_runtime() {
  local bounding
  bounding=$(awk '/^CapBnd/ {print $2}' /proc/self/status)
  echo '#!/bin/sh'
  if (((0x$bounding >> 24 & 1) == 0)); then
    cat <<'SCRIPT'
for argument; do
  case $previous in
    --bundle) file=$argument/config.json ;;
    --process) file=$argument ;;
  esac
  previous=$argument
done
[ -z "$file" ] || sed -i 's/"CAP_SYS_RESOURCE",//g' "$file"
SCRIPT
  fi
  echo 'exec runc "$@"'
}

remove() {
  rm -rf --one-file-system "$1"
  find /sys/fs/cgroup -depth -type d -path "*/${1##*/}*" -delete 2>/dev/null || true
}

if [ "${1:-}" = --inside ]; then
  shift
  inside "$@"
  exit
fi

[ $# -gt 0 ] || fail "usage: sealed.sh COMMAND [ARGUMENT]..."
[ "$(id -u)" = 0 ] || fail "a private engine needs root"
for program in dockerd docker runc iptables ip unshare; do
  command -v "$program" >/dev/null || fail "$program is missing: apt-get install docker.io iptables iproute2"
done

dir=$(mktemp -d "${TMPDIR:-/tmp}/capsize-sealed.XXXXXX")
trap 'remove "$dir"' EXIT
setpriv --pdeathsig KILL env --default-signal=INT unshare --net --mount --pid --fork --kill-child --mount-proc "$0" --inside "$dir" "$@" <&0 &
namespaces=$!
trap : INT
trap 'pkill -TERM -P "$namespaces"' TERM
while kill -0 "$namespaces" 2>/dev/null; do wait "$namespaces" || true; done
wait "$namespaces"
