#!/usr/bin/env bash
# Checks that the vector kernels are what their generator writes, and that arm64, under qemu-user, and
# the scalar fallback give this machine's answers.
set -euo pipefail

command -v qemu-aarch64 >/dev/null || { apt-get update -qq && apt-get -o DPkg::Lock::Timeout=600 install -y -qq qemu-user; }
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT

simd=geometry/internal/simd
go -C "$simd/gen" vet .
go -C "$simd/gen" run . "$work"
for file in "$work"/kernels*; do
  diff "$file" "$simd/$(basename "$file")" || { echo "run: go generate ./$simd" && exit 1; }
done

parts=()
if [[ -d ../shared/parts/real ]]; then
  for name in nist-ctc-01 caxif-as1-oc so101-moving-jaw occt-countersunk-screw freecad-hotswap-socket; do
    parts+=("$PWD/../shared/parts/real/$name.step.gz")
  done
else
  echo "skipped the public parts: they need ../shared, which is absent"
fi
answers=(-count=1 -run AnotherBuild ./geometry/internal/query -args)
go test "${answers[@]}" -write-answers "$work/answers" "${parts[@]}"
go test -tags purego "${answers[@]}" -read-answers "$work/answers" "${parts[@]}"

export GOARCH=arm64
go vet "./$simd"
go test -exec qemu-aarch64 "${answers[@]}" -read-answers "$work/answers" "${parts[@]}"
go test -exec qemu-aarch64 -run 'Kernels|Blends|BatchesGive|BatchesMeet|Flattened|Walks' "./$simd" ./geometry/internal/{shape,query}
