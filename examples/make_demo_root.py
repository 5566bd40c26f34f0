"""Remake chr22.fa.gz from the Ensembl Compara alignment in Debian's maffilter-examples.

Usage: python examples/make_demo_root.py Compara.epo_5_catarrhini_*.maf.gz
"""

import gzip
import sys
from pathlib import Path

from evolstm_adapters.readers.maf import read_maf

FIRST_START, LENGTH = 26_000_000, 200_000

rows = [row for block in read_maf(Path(sys.argv[1])) for row in block if row.source == "Hsap.22"]
letters, end = b"", 0
for row in sorted(rows, key=lambda row: row.start):
    in_test_split = row.start // 100_000 % 10 == 0
    if in_test_split and row.start >= FIRST_START and len(letters) < LENGTH:
        letters += row.text.replace(b"-", b"")
        end = row.start + row.size

header = f">chr22 human GRCh37, test-split blocks of 22:{FIRST_START + 1}-{end}, joined"
lines = [header.encode(), *(letters[at : at + 80] for at in range(0, len(letters), 80)), b""]
Path(__file__).with_name("chr22.fa.gz").write_bytes(gzip.compress(b"\n".join(lines), mtime=0))
print(f"{header[1:]}: {len(letters):,} bases")
