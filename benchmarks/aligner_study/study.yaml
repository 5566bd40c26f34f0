# What does sequence context do to aligners' accuracy? See docs/benchmarking-aligners.md.

tree: tree.nwk
root: ../../examples/chr22.fa.gz
window: 1000
unmask: true
seed: 1

models:
  - evolstm
  - {model: gtr, match-indels: evolstm}
  - {model: jc69, match-indels: evolstm}
scales: [0.25, 0.5, 1]
replicates: 40

aligners:
  - {name: prank, replicates: 10}
  - {name: muscle, replicates: 10}
  - {name: clustalo, replicates: 10}
  - mafft
  - kalign
  - lastz
  - last
  - minimap2
