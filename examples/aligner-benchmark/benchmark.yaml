# evolstm benchmark examples/aligner-benchmark/benchmark.yaml --out aligner-results
# The aligners: apt-get install mafft kalign minimap2 lastz

tree: mammals.nwk
root: ../chr22.fa.gz
window: 2000 # each replicate takes its own stretch of the root
unmask: true

models:
  - evolstm
  - {model: jc69, match-indels: evolstm}
scales: [0.25, 0.5, 1]
replicates: 6

aligners:
  - mafft
  - kalign
  - minimap2
  - lastz
  - name: mafft-fftns2 # any other aligner, or other options, as a command
    command: mafft --retree 2 --nuc --quiet {input}
