#!/usr/bin/env bash
# Compares Agent Surface with its peers; docs/performance.md explains how. Pass -h for the options.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
dir=${PEERS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/agentsurface/peers}
"$root/bench/peers/build.sh" "$dir"
exec "$dir/bin/peers" -root "$root" "$@"
