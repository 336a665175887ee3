#!/usr/bin/env bash
# A module outside the checkout fetches this one from a local git URL and runs the docs' programs, and "go install" from
# that URL gives a working binary.
set -euo pipefail

AGENTSURFACE_TEST_GIT=1 go test -count=1 -timeout 20m ./test/install
