# evolstm simulate examples/demo.yaml --out demo-output
tree: primates.nwk
root: chr22.fa.gz
model: evolstm
seed: 1
format: [maf, fasta, sequences, events]
