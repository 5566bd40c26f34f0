format-version: 1
seed: 1
settings:
  tree: (('Homo sapiens':0.1,b:0.1)n:0.1,c:0.2)root;
  root: /example/root.fa
  model: evolstm
  model-options: {}
  clade-models:
  - clade:
    - c
    model: hky
    model-options:
      kappa: 3
  - clade:
    - b
    model: /example/centred.npz
    model-options: {}
  replicates: 2
  first-replicate: 1
  scale: 1.0
  raw-lengths: false
  allow-long-branches: false
  gamma-shape: 2.0
  gamma-categories: 4
  invariant-sites: 0.0
  annotations:
  - /example/genes.gff3
  - /example/conserved.bed
  accept-column: 4
  keep-frame: true
  ancestors: false
  format:
  - maf
  - vcf
  - bam
  reference: n
  bgzip: false
versions:
  evolstm: 0.1.0
  python: 3.11.7
  numpy: 2.4.6
  numba: 0.68.1
inputs:
  root: sha256:413f69f353bb71be0b5d4a43b0f9431ab955603fa49bfd2be15ea38197f5ade5
  model: sha256:db8afc7b9585187e9fd82c7516c61589e1a27376ff0d366f828a50d4a7bcb4da
  clade-models:
  - sha256:e8585ee408e3f0363fb2e2048f508c93ee2a67ea3f6b17c9cf35ec2e5466fb93
  - sha256:83cfdcb71fc4be17923db14ecc597eab979d9642574b1a064fce79daa600a54b
  annotations:
  - sha256:97b592e103d2f916140ffca0a960289b3caf2a6cfebd3005d4bce56c0b3e92c9
  - sha256:58b00db011c79cc47d65a1267200ae1a96a859371dc269c35432dd64b7f72ec2
models:
- sha256: db8afc7b9585187e9fd82c7516c61589e1a27376ff0d366f828a50d4a7bcb4da
  settings:
    architecture: centred
    context: 15
    units: 64
    width: 32
    layers: 1
    learning_rate: 0.007
    decay: true
    batch: 2048
    epochs: 24
    patience: 8
    seed: 1
  unit_length: 0.007707494411629245
  branch_lengths:
    Ggor: 0.009396055451433015
    Hsap: 0.0066092744355890016
    Ptro: 0.007118624412621891
  counts:
    train:
      sites: 50793873
      substitutions: 391493
      insertions: 14125
      deletions: 24015
    validation:
      sites: 6935473
      substitutions: 52657
      insertions: 1936
      deletions: 3525
    test:
      sites: 6259982
      substitutions: 48272
      insertions: 1734
      deletions: 2935
  training:
    validation_losses:
    - 0.6566615074441053
    - 0.6524204877407654
    - 0.6526589093432911
    - 0.6513966874799867
    - 0.6503623613844747
    - 0.6498182532580002
    - 0.6495949733948362
    - 0.6492367386817932
    - 0.6501730477464371
    - 0.6498570813648943
    - 0.6482755105564559
    - 0.6479634757059208
    - 0.6478582342033801
    - 0.6474958776995756
    - 0.6489424394524616
    - 0.6472267657518387
    - 0.6472069770097733
    - 0.6477910602006359
    - 0.6469281089046727
    - 0.6470866922451102
    - 0.6474694078383239
    - 0.6468870330979859
    - 0.6468934252642203
    - 0.6468773276909537
  test:
    sites: 6259364
    cross_entropy: 0.05359888483788785
    cross_entropy_without_context: 0.05796822275842915
  data:
    note: Ensembl Compara EPO alignment of human chromosome 22, as filtered for the
      MafFilter examples (Dutheil et al.)
    files:
    - name: Compara.epo_5_catarrhini_hsap-projected.chr22.subset.nogap.cleaned_aln.maf.gz
      sha256: f0b90e62f4a1e640c066734bdc9ff60717f1b9815c962e3ce71171d75d396c41
      rows_sha256: c1c88e35336cd2efc7f43c88090f90ee25949b812b30f07440ee4be7abb1e1b7
    ancestors: inferred on (((Hsap:0.0,Ptro:0.0)anc2:0.0,Ggor:0.0)anc1:0.0,Ppyg:0.0)root;
    split: 'by (start // 100000) % 10 in the reference: 0 test, 1 validation, else
      train'
    reference: Hsap
    region_size: 100000
    regions: {}
- sha256: e8585ee408e3f0363fb2e2048f508c93ee2a67ea3f6b17c9cf35ec2e5466fb93
  rates:
  - 1.0
  - 3.0
  - 1.0
  - 1.0
  - 3.0
  - 1.0
  frequencies:
  - 0.26
  - 0.24
  - 0.24
  - 0.26
  insertion_rate: 0.036
  deletion_rate: 0.061
  insertion_lengths: primate
  deletion_lengths: primate
- sha256: 83cfdcb71fc4be17923db14ecc597eab979d9642574b1a064fce79daa600a54b
  settings:
    architecture: centred
    context: 3
    units: 16
    width: 16
    layers: 1
    learning_rate: 0.007
    decay: true
    batch: 256
    epochs: 2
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
    - 0.7258864845548357
    - 0.7234363521848406
  test:
    sites: 31435
    cross_entropy: 0.16568739334047505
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
renamed:
  Homo sapiens: Homo_sapiens
events:
  substitutions: 2491
  insertions: 54
  deletions: 117
dropped-features: {}
outputs:
  rep001/annotations/Homo_sapiens.bed: crc32:8f75e375
  rep001/annotations/Homo_sapiens.gff3: crc32:77d2cf2f
  rep001/annotations/b.bed: crc32:9baf022d
  rep001/annotations/b.gff3: crc32:d73710f2
  rep001/annotations/c.bed: crc32:6019fdf7
  rep001/annotations/c.gff3: crc32:09eb39c0
  rep001/annotations/n.bed: crc32:f743512e
  rep001/annotations/n.gff3: crc32:d73710f2
  rep001/annotations/root.bed: crc32:7baec1f4
  rep001/annotations/root.gff3: crc32:cbf29277
  rep001/bam/Homo_sapiens.bam: crc32:f1a205c8
  rep001/bam/Homo_sapiens.bam.bai: crc32:5f30dac7
  rep001/bam/b.bam: crc32:99b2d4ab
  rep001/bam/b.bam.bai: crc32:0f570240
  rep001/bam/c.bam: crc32:cb99d405
  rep001/bam/c.bam.bai: crc32:fdd436cf
  rep001/reference.fa: crc32:f0232ca0
  rep001/reference.fa.fai: crc32:3fc74529
  rep001/tree.nwk: crc32:0a471699
  rep001/true.maf: crc32:9c3474de
  rep001/vcf/Homo_sapiens.vcf: crc32:5eae6ed4
  rep001/vcf/b.vcf: crc32:d3846de9
  rep001/vcf/c.vcf: crc32:088779f4
  rep002/annotations/Homo_sapiens.bed: crc32:45c773f0
  rep002/annotations/Homo_sapiens.gff3: crc32:ef513188
  rep002/annotations/b.bed: crc32:f743512e
  rep002/annotations/b.gff3: crc32:cbf29277
  rep002/annotations/c.bed: crc32:bbbe7c5b
  rep002/annotations/c.gff3: crc32:9a9ff921
  rep002/annotations/n.bed: crc32:ca9116f5
  rep002/annotations/n.gff3: crc32:cbf29277
  rep002/annotations/root.bed: crc32:7baec1f4
  rep002/annotations/root.gff3: crc32:cbf29277
  rep002/bam/Homo_sapiens.bam: crc32:c3ab1042
  rep002/bam/Homo_sapiens.bam.bai: crc32:058657e3
  rep002/bam/b.bam: crc32:49272cec
  rep002/bam/b.bam.bai: crc32:4c7f041e
  rep002/bam/c.bam: crc32:1fbd6460
  rep002/bam/c.bam.bai: crc32:38ac3c2d
  rep002/reference.fa: crc32:7a0a8a9f
  rep002/reference.fa.fai: crc32:c825373f
  rep002/tree.nwk: crc32:0a471699
  rep002/true.maf: crc32:762a25d5
  rep002/vcf/Homo_sapiens.vcf: crc32:8cd01394
  rep002/vcf/b.vcf: crc32:8ada980a
  rep002/vcf/c.vcf: crc32:ce21e325
  tree.nwk: crc32:0a471699
