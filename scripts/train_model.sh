#!/usr/bin/env bash
# Rebuild a shipped model: scripts/train_model.sh NAME [FOLDER]
set -euo pipefail
source "$(dirname "$0")/data.sh"
out=(--out "${2:-evolstm_plugin/weights}/$1.npz" --overwrite)
case $1 in
    evolstm)
        # The alignment's filter took out long indels, half of the repeats, and windows rich in gaps.
        evolstm train "${primates[@]}" --note "$primate_note" "${out[@]}" \
            --indel-tail primate --repeats-per-mb 110 --indel-power 1.75 ;;
    evolstm-paper)
        evolstm train "${primates[@]}" --note "$primate_note" "${out[@]}" \
            --architecture seq2seq --units 64 --epochs 8 --learning-rate 0.005 ;;
    evolstm-zymoseptoria)
        evolstm train "${zymoseptoria[@]}" --note "$zymoseptoria_note" "${out[@]}" --epochs 10 ;;
    *)
        echo "no shipped model is called $1" >&2; exit 2 ;;
esac
