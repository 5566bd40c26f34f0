#!/usr/bin/env bash
# Train the models that the default is compared with: scripts/train_baselines.sh FOLDER
set -euo pipefail
source "$(dirname "$0")/data.sh"
train() {
    local out=$folder/$1-$2.npz
    [ -f "$out" ] || evolstm train "${primates[@]}" --architecture "$1" --context "$2" --out "$out"
}
folder=$1
mkdir -p "$folder"
for architecture in smoothed-table table bilstm seq2seq; do
    for context in 1 5 11 15; do train $architecture $context; done
done
