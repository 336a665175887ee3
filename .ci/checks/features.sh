#!/usr/bin/env bash
# Recognition and revision matching by the built host, against parts whose features are known.
set -euo pipefail

python3 ../shared/accept/features.py parts
python3 ../shared/accept/features.py pairs
python3 ../shared/accept/mfcad.py
