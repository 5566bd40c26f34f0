import gzip
import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolstm_adapters.readers import fasta
from tree_sim.errors import InputError

records = st.dictionaries(
    st.text("abc1|.:é>", min_size=1, max_size=6),
    st.text("ACGTNRKacgtn", min_size=1, max_size=40),
    min_size=1,
    max_size=4,
)


def read(folder, content):
    (folder / "root.fa").write_bytes(content)
    root = fasta.read_root(folder / "root.fa")
    return {c.name: c.letters[:].tobytes().decode() for c in root.contigs}, root.checksum


@given(
    records,
    st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\t\n "]),
    st.integers(1, 50),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([bytes, gzip.compress]),
    st.integers(4, 60),
)
def test_how_a_file_is_saved_changes_nothing(
    tmp_path_factory, records, end, wrap, encoding, pack, chunk
):
    folder, lines = tmp_path_factory.mktemp("root"), []
    for name, letters in records.items():
        lines.append(f">{name} some > words")
        lines += [letters[start : start + wrap] for start in range(0, len(letters), wrap)]
    clean = read(folder, "".join(f">{name}\n{row}\n" for name, row in records.items()).encode())
    assert clean[0] == records
    with patch.object(fasta, "_CHUNK", chunk):
        assert read(folder, pack(end.join(lines).encode(encoding))) == clean


def test_spaces_within_a_line_are_ignored(tmp_path):
    assert read(tmp_path, b">r\r\nACG T \r\n")[0] == {"r": "ACGT"}


@pytest.mark.parametrize("chunk", [3, 2**20])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no sequence"),
        (b"ACGT\n", "line 1: not FASTA"),
        (b">p\nACGT\r\nMKVLE\n", "line 3: 'L' is not a DNA letter; it looks like protein"),
        (b">r\nACGU\n", "looks like RNA"),
        (b">r\nAC-T\n", "gaps"),
        (b">r\nACGT>s\nACGT\n", "line 2: '>' is not a DNA letter; a header must start its line"),
        (b">r\nA\n>r x\nC\n", "line 3: a second sequence is named 'r'"),
        (b">r\n>s\nAC\n", "'r' is empty"),
        (b">r\nAC\n>s", "'s' is empty"),
        (b">\nAC\n", "no name"),
        (b">\xe9\nAC\n", "not UTF-8"),
        (gzip.compress(b">r\n" + b"ACGT" * 99)[:-9], "cannot be read"),
    ],
)
def test_bad_roots_are_refused_with_the_place(tmp_path, content, message, chunk):
    with patch.object(fasta, "_CHUNK", chunk), pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, content)
