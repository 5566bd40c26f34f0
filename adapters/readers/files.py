"""Open users' files, plain or compressed."""

import codecs
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from tree_sim.errors import InputError


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    try:
        with xopen(path, "rb", threads=0) as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}") from None


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Lines with their ends, counted from 1, without a leading byte-order mark."""
    with open_bytes(path) as file:
        first = file.readline().removeprefix(codecs.BOM_UTF8)
        # Where lines end in a bare CR, the first "line" is the whole file.
        yield from enumerate(chain(first.splitlines(keepends=True), file), start=1)


def text_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines with any line ends, counted from 1, without white space around them."""
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
        yield from enumerate(map(str.strip, text), start=1)


def read_text(path: Path) -> str:
    with open_bytes(path) as file:
        content = file.read()
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
