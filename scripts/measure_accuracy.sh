#!/usr/bin/env bash
# Print the figures of docs/accuracy.md: scripts/measure_accuracy.sh BASELINES [SECTION...]
set -euo pipefail
source "$(dirname "$0")/data.sh"
python "$(dirname "$0")/../benchmarks/accuracy/measure.py" "$primate_maf" "$@"
