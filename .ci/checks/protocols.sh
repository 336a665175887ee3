#!/usr/bin/env bash
# Checks the protocols with their own tools: the MCP conformance suite and inspector, and the OpenAPI and OpenRPC
# validators. Run from the project's root, with CI_TOOLS naming a folder for tools and AGENTSURFACE the binary.
set -euo pipefail

packages=(
  @modelcontextprotocol/conformance@0.2.0-alpha.12
  @modelcontextprotocol/inspector@2.12.0
  @redocly/cli@2.83.0
  @open-rpc/schema-utils-js@2.2.1
)
tools="$CI_TOOLS/protocols"
export PATH="$tools/node/bin:$tools/node_modules/.bin:$PATH"
export NODE_PATH="$tools/node_modules" MCP_INSPECTOR_SECRET_STORE=memory REDOCLY_TELEMETRY=off REDOCLY_SUPPRESS_UPDATE_NOTICE=true

# The conformance suite needs Node 22.
if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
  micromamba create -y -q -p "$tools/node" -c conda-forge nodejs=22
  hash -r
fi
if [[ "$(cat "$tools/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
  mkdir -p "$tools"
  npm install --silent --prefix "$tools" --ignore-scripts "${packages[@]}"
  echo "${packages[*]}" >"$tools/installed"
fi

work="$(mktemp -d)"
hosts=()
trap 'kill "${hosts[@]}" 2>/dev/null || true; wait; rm -rf "$work"' EXIT

# start runs a host that prints its URL, and leaves that in $url.
start() {
  local out="$work/host${#hosts[@]}"
  : >"$out"
  TMPDIR="$work" "$@" >"$out" &
  hosts+=("$!")
  for _ in $(seq 300); do
    url="$(grep -o -m1 'http://[0-9.:]*' "$out" || true)"
    [[ -z "$url" ]] || return 0
    sleep 0.1
  done
  echo "$1 did not start" >&2
  return 1
}

# quietly shows a command's output only if it fails.
quietly() {
  "$@" >"$work/output" 2>&1 || { tail -n 100 "$work/output"; return 1; }
}

go build -o "$work/mcpfixture" ./test/mcpfixture
start "$work/mcpfixture"
fixture="$url"
start "$AGENTSURFACE" serve --http-port 0 --tcp-port 0 --rpc-port 0 --ipc "$work/host.sock" --root geometry/testdata
quiddity="$url"

for revision in 2026-07-28 2025-11-25; do
  quietly conformance server --url "$fixture/mcp" --requirements "$revision" --output-dir "$work/results" \
    --expected-failures "test/mcpfixture/baseline-$revision.yml"
  echo "MCP conformance $revision: $(grep '^Total' "$work/output"), all failures in the baseline"
done

for era in modern legacy; do
  for host in "$fixture" "$quiddity"; do
    mcp-inspector --cli "$host/mcp" --transport http --protocol-era "$era" --method tools/list --strict --format json \
      >"$work/tools.json" 2>"$work/warnings" || { cat "$work/warnings"; exit 1; }
    if grep -qi warning "$work/warnings" || grep -q schemaFindings "$work/tools.json" || ! grep -q inputSchema "$work/tools.json"; then
      cat "$work/warnings" "$work/tools.json"
      exit 1
    fi
  done
  quietly mcp-inspector --cli "$AGENTSURFACE" mcp --protocol-era "$era" --method tools/call --tool-name quiddity_probe --format json \
    --tool-args-json '{"path":"geometry/testdata/plate.step","point":[5,5,30],"direction":[0,0,-1]}'
  grep -Eq '"distance": ?20' "$work/output"
  echo "MCP inspector, $era: no findings under --strict, and a probe on stdio hits at 20 mm"
done

for name in openapi openrpc; do
  node -e 'fetch(process.argv[1]).then(r => r.text()).then(text => process.stdout.write(text))' "$quiddity/$name.json" >"$work/$name.json"
done
quietly redocly lint --extends=spec "$work/openapi.json"
node -e 'require("@open-rpc/schema-utils-js").parseOpenRPCDocument(require("fs").readFileSync(process.argv[1], "utf8"))
  .catch(e => { console.error(e.message); process.exit(1) })' "$work/openrpc.json"
echo "OpenAPI and OpenRPC: valid"

if [[ -f ../shared/accept/wire.py ]]; then
  python3 -B ../shared/accept/wire.py
else
  echo "wire.py: skipped, because ../shared is absent"
fi
