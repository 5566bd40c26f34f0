format-version: 1
seed: 1
settings:
  tree: (a:2.0,b:1.0)root;
  root: /example/root.fa
  model: /example/seq2seq.npz
  model-options: {}
  clade-models: []
  replicates: 1
  first-replicate: 1
  scale: 1.0
  raw-lengths: true
  allow-long-branches: false
  gamma-categories: 4
  invariant-sites: 0.0
  annotations: []
  keep-frame: true
  ancestors: false
  format:
  - maf
  - fasta
  - sequences
  bgzip: false
versions:
  evolstm: 0.1.0
  python: 3.11.7
  numpy: 2.4.6
  numba: 0.68.1
inputs:
  root: sha256:413f69f353bb71be0b5d4a43b0f9431ab955603fa49bfd2be15ea38197f5ade5
  model: sha256:34bca3dd16c1da3047a141879aa0e33ab3e16edc1c34c3f026986ebab03c7f55
models:
- sha256: 34bca3dd16c1da3047a141879aa0e33ab3e16edc1c34c3f026986ebab03c7f55
  settings:
    architecture: seq2seq
    context: 3
    units: 4
    width: 4
    layers: 1
    learning_rate: 0.007
    decay: true
    batch: 64
    epochs: 4
    patience: 8
    seed: 1
  unit_length: 0.028809945199053243
  branch_lengths:
    d: 0.028809945199053243
  counts:
    train:
      sites: 234484
      substitutions: 6755
      insertions: 222
      deletions: 364
    validation:
      sites: 29479
      substitutions: 900
      insertions: 30
      deletions: 47
    test:
      sites: 31442
      substitutions: 867
      insertions: 34
      deletions: 63
  training:
    validation_losses:
    - 0.10516502492521938
    - 0.10039915987535526
    - 0.09947128917433713
    - 0.09931557370643866
  test:
    sites: 31435
    cross_entropy: 0.1735401117378111
    cross_entropy_without_context: 0.17384816976229608
  data:
    note: ''
    files:
    - name: true.maf
      sha256: 17cb9f970deeef245f72e5091ba9cf37f137a377264d0627f035c94b1f1b0129
      rows_sha256: 8ab7bd9bf53316f5c62fd398198ad0fc1367c16e5c6af4f8d1e743c4aa7b0286
    ancestors: the rows of a
    split: 'by (start // 10000) % 10 in the reference: 0 test, 1 validation, else
      train'
    reference: a
    region_size: 10000
    regions: {}
renamed: {}
events:
  substitutions: 361
  insertions: 5
  deletions: 12
outputs:
  sequences.fa: crc32:1964eef5
  tree.nwk: crc32:ca624be3
  true.fa: crc32:5f2e56eb
  true.maf: crc32:b0595915
