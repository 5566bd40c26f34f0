# evolstm simulate examples/demo-jc69.yaml --out jc69-output
tree: primates.nwk
root: chr22.fa.gz
model: jc69
seed: 1
format: [maf, fasta, sequences, events]
