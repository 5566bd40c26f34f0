"""Read a root genome from FASTA, a chunk at a time, into a spool."""

import codecs
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from tree_sim.bases import AMBIGUITY_LETTERS, BASE_LETTERS
from tree_sim.errors import InputError
from tree_sim.roots import Contig
from tree_sim.spool import Spool, StoredArray

from .files import open_bytes, read_to_the_end

_CHUNK = 2**22
_DNA = (
    BASE_LETTERS + AMBIGUITY_LETTERS + BASE_LETTERS.lower() + AMBIGUITY_LETTERS.lower()
).encode()
_SPACE = b" \t\n\r\v\f"
_HINTS = {
    "EFIJLOPQZ*": "it looks like protein, and must be DNA",
    "U": "it looks like RNA; write T for U",
    "X": "write N for an unknown base",
    "-.": "remove the alignment's gaps",
    ">": "a header must start its line",
}


class Root(NamedTuple):
    contigs: list[Contig]
    checksum: str  # of the names and letters, however the file was wrapped or compressed


def read_root(path: Path, spool_folder: Path | None = None) -> Root:
    """A contig's name is its header's first word. White space in sequences is ignored."""
    spool, digest = Spool(spool_folder), hashlib.sha256()
    starts: dict[str, int] = {}
    with read_to_the_end(pieces := _pieces(path)):
        for line, text, is_header in pieces:
            if is_header:
                name = _contig_name(path, line, text)
                if name in starts:
                    _fail(path, line, f"a second sequence is named {name!r}")
                starts[name] = spool.size
                digest.update(f">{name}\n".encode())
            elif letters := text.translate(None, _SPACE):
                if not starts:
                    line += text.count(b"\n", 0, len(text) - len(text.lstrip()))
                    _fail(path, line, "not FASTA, which would start with a >name line")
                if others := letters.translate(None, _DNA):
                    _fail_on_letter(path, line, text, others)
                spool.append(letters)
                digest.update(letters)
    if not starts:
        raise InputError(f"{path}: holds no sequence")
    contigs = []
    stops = [*starts.values(), spool.size][1:]
    for (name, start), stop in zip(starts.items(), stops, strict=True):
        if start == stop:
            raise InputError(f"{path}: the sequence {name!r} is empty")
        contigs.append(Contig(name, StoredArray(spool, start, (stop - start,), np.dtype(np.uint8))))
    return Root(contigs, f"sha256:{digest.hexdigest()}")


def root_in_memory(sequences: Mapping[str, str]) -> Root:
    """The same root, and checksum, as a file of these sequences gives."""
    contigs, digest = [], hashlib.sha256()
    for name, text in sequences.items():
        letters = text.encode().translate(None, _SPACE)
        if others := letters.translate(None, _DNA):
            at = letters.index(others[0])
            raise InputError(f"root: base {at + 1:,} of {name!r}: {_not_dna(letters, at)}")
        if not letters:
            raise InputError(f"root: the sequence {name!r} is empty")
        digest.update(f">{name}\n".encode() + letters)
        contigs.append(Contig(name, np.frombuffer(bytearray(letters), np.uint8)))
    return Root(contigs, f"sha256:{digest.hexdigest()}")


def _pieces(path: Path) -> Iterator[tuple[int, bytes, bool]]:
    """Headers, and the stretches of text between them, each with its first line's number."""
    line, blank_so_far = 1, True
    for chunk in _chunks(path):
        start = 0
        while start < len(chunk):
            mark = chunk.find(b">", start)
            text = chunk[start:] if mark < 0 else chunk[start:mark]
            yield line, text, False
            line += text.count(b"\n")
            _, newline, last_line = text.rpartition(b"\n")
            blank_so_far = (blank_so_far or bool(newline)) and not last_line.strip()
            if mark < 0:
                break
            start = chunk.find(b"\n", mark) % (len(chunk) + 1)
            yield line, chunk[mark:start], blank_so_far


def _chunks(path: Path) -> Iterator[bytes]:
    """Text with plain line ends, never cut within a header."""
    with open_bytes(path) as file:
        chunk = file.read(_CHUNK).removeprefix(codecs.BOM_UTF8)
        while chunk:
            if chunk.endswith(b"\r") or chunk.rfind(b">") > chunk.rfind(b"\n"):
                chunk += file.readline()
            yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
            chunk = file.read(_CHUNK)


def _contig_name(path: Path, line: int, header: bytes) -> str:
    words = header[1:].decode(errors="replace").split()
    if not words:
        _fail(path, line, "the header has no name")
    if "\N{REPLACEMENT CHARACTER}" in words[0]:
        _fail(path, line, "not UTF-8 text; save the file as UTF-8")
    return words[0]


def _fail_on_letter(path: Path, line: int, text: bytes, others: bytes) -> NoReturn:
    at = text.index(others[0])
    _fail(path, line + text.count(b"\n", 0, at), _not_dna(text, at))


def _not_dna(text: bytes, at: int) -> str:
    letter = text[at : at + 4].decode(errors="replace")[0]
    hints = (f"; {hint}" for letters, hint in _HINTS.items() if letter.upper() in letters)
    return f"{letter!r} is not a DNA letter{next(hints, '')}"


def _fail(path: Path, line: int, message: str) -> NoReturn:
    raise InputError(f"{path}, line {line}: {message}") from None
