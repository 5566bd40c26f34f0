#!/usr/bin/env bash
# How the files of 0.1.0/ were made, with EvoLSTM at commit 46c408a: make.sh FOLDER
# They stand for what users have stored, so they are never remade with a later version.
set -euo pipefail
mkdir -p "$1" && cd "$1"
evolstm simulate --tree '(d:0.03)a;' --length 300000 --ancestors --format maf --seed 1 --out data
train() { evolstm train data/true.maf --ancestor a --descendant d --out "$1.npz" --architecture "$@"; }
train centred --context 3 --units 16 --width 16 --epochs 2 --batch 256
for name in seq2seq bilstm; do train $name --context 3 --units 4 --width 4 --epochs 4 --batch 64; done
for name in table smoothed-table; do train $name --context 3; done

record() { evolstm simulate "${@:2}" --seed 1 --out run && mv run/run.yaml "$1.yaml" && rm -r run; }
evolstm simulate --tree '(a:0);' --length 3000 --model jc69 --seed 2 --format sequences --out drawn
sed 's/>a/>chr1/' drawn/sequences.fa > root.fa
printf '##gff-version 3\nchr1\tx\tCDS\t101\t400\t.\t-\t0\tID=g\n' > genes.gff3
printf 'chr1\t900\t1500\t0.25\n' > conserved.bed
for name in centred seq2seq bilstm table smoothed-table; do
    record $name --tree '(a:2,b:1);' --raw-lengths --root root.fa --model ./$name.npz
done
record jc69 --tree '((a:1,b:1):1,c:2);' --length 2000 --model jc69 --format maf,fasta,events
cat > config.yaml <<'END'
tree: "((Homo sapiens:0.1,b:0.1)n:0.1,c:0.2);"
root: root.fa
annotations: [genes.gff3, conserved.bed]
accept-column: 4
gamma-shape: 2
clade-models: [{clade: c, model: hky, model-options: {kappa: 3}}, {clade: b, model: centred.npz}]
format: [maf, vcf, bam]
reference: n
replicates: 2
END
record evolstm config.yaml
rm -r data drawn config.yaml
