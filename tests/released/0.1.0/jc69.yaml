format-version: 1
seed: 1
settings:
  tree: ((a:1.0,b:1.0)anc1:1.0,c:2.0)root;
  length: 2000
  model: jc69
  model-options: {}
  clade-models: []
  replicates: 1
  first-replicate: 1
  scale: 1.0
  raw-lengths: false
  allow-long-branches: false
  gamma-categories: 4
  invariant-sites: 0.0
  annotations: []
  keep-frame: true
  ancestors: false
  format:
  - maf
  - fasta
  - events
  bgzip: false
versions:
  evolstm: 0.1.0
  python: 3.11.7
  numpy: 2.4.6
  numba: 0.68.1
inputs:
  model: sha256:ea2d9155614b21481e9ab6a0777feb049bbbe3d88485847356e2192185fcdd0d
models:
- sha256: ea2d9155614b21481e9ab6a0777feb049bbbe3d88485847356e2192185fcdd0d
  rates:
  - 1.0
  - 1.0
  - 1.0
  - 1.0
  - 1.0
  - 1.0
  frequencies:
  - 0.25
  - 0.25
  - 0.25
  - 0.25
  insertion_rate: 0.036
  deletion_rate: 0.061
  insertion_lengths: primate
  deletion_lengths: primate
renamed: {}
events:
  substitutions: 8848
  insertions: 311
  deletions: 555
outputs:
  events.tsv: crc32:09148b64
  tree.nwk: crc32:e3de1f69
  true.fa: crc32:1711ccc9
  true.maf: crc32:797d8916
