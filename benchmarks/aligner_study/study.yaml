# Which layer of realism changes genome aligners' scores? See docs/aligner-study.md.

tree: "(a:0.5,b:0.5);"
scales: [0.012, 0.06, 0.19] # human to chimpanzee, human to baboon, and mouse to rat
root: ../../build/data/usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz
window: 1000000
unmask: true
seed: 1
replicates: 3

models:
  - {name: structure, model: evolstm, structure: primate}
  - evolstm
  - {model: gtr, match-indels: evolstm}
  - {model: jc69, match-indels: evolstm}

aligners:
  # With its defaults, LASTZ spends over five minutes on the repeats of one unmasked window.
  - name: lastz-chain
    command: lastz {target}[multiple] {query} --format=maf --ambiguous=iupac,100 --chain --notransition --step=20
  - last
  - minimap2
  - minimap2-asm5
  - minimap2-asm20
  - nucmer
  - nucmer-1to1
  - progressivemauve
