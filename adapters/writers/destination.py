"""Files written in order from pieces that threads render and compress."""

import os
import struct
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from zlib_ng import zlib_ng

from tree_sim.tasks import run_ahead

from ..running.outputs import checksum_text
from .small_files import LARGEST, SmallFiles

#: About how many bytes a piece should render: few enough to stay in the processor's cache.
PIECE_BYTES = 2**22

Content = bytes | memoryview
Piece = bytes | Callable[[], Content]

_BUFFER = 2**13
_BGZF_BLOCK = 0xFF00
_BGZF_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
_BGZF_END = _BGZF_HEADER + bytes.fromhex("1b0003000000000000000000")
_BGZF_LEVEL = 2  # on DNA, higher levels take several times as long and save little


@dataclass(frozen=True)
class Destination:
    """A folder being written. Files put there by other means get their checksums at the end."""

    folder: Path
    bgzip: bool = False
    pool: Executor | None = None
    workers: int = 1
    checksums: dict[str, str] = field(default_factory=dict)
    small_files: SmallFiles | None = None  # which may take their time

    def write(self, name: str, pieces: Iterable[Piece]) -> str:
        """Write one file, as NAME.gz if bgzip was asked for. Returns its path."""
        # Pathlib would take longer than a small file does.
        path, crc = f"{self.folder}/{name}{'.gz' * self.bgzip}", 0
        contents = chain(self._rendered(iter(pieces)), [_BGZF_END] * self.bgzip)
        held, size = list[Content](), 0
        while self.small_files and size <= LARGEST:
            if (content := next(contents, None)) is None:
                whole = b"".join(held)
                self.small_files.add(path, whole)
                self.checksums[path] = checksum_text(zlib_ng.crc32(whole))
                return path
            held.append(content)
            size += len(content)
        try:
            file = open(path, "xb", _BUFFER)  # noqa: PTH123, SIM115
        except FileNotFoundError:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            file = Path(path).open("xb")  # noqa: SIM115
        with file:
            for content in chain(held, contents):
                crc = zlib_ng.crc32(content, crc)
                if len(content) > PIECE_BYTES // 8 and hasattr(os, "posix_fallocate"):
                    # Claiming the blocks at once, and not page by page, halves the cost on ext4.
                    with suppress(OSError):
                        os.posix_fallocate(file.fileno(), file.tell(), len(content))
                file.write(content)
        self.checksums[path] = checksum_text(crc)
        return path

    def _rendered(self, pieces: Iterator[Piece]) -> Iterator[Content]:
        first = list(islice(pieces, 3))
        if len(first) < 3:
            return map(self._render, first)
        rendered = run_ahead(self._render, chain(first, pieces), self.pool, self.workers)
        return (content for _, content in rendered)

    def _render(self, piece: Piece) -> Content:
        content = piece if isinstance(piece, bytes) else piece()
        return _bgzf_blocks(content) if self.bgzip else content


def _bgzf_blocks(content: Content) -> bytes:
    """BGZF blocks stand alone, so unlike htslib's writer this can run on every thread."""
    parts = []
    for start in range(0, len(content), _BGZF_BLOCK):
        block = content[start : start + _BGZF_BLOCK]
        packed = zlib_ng.compress(block, _BGZF_LEVEL, wbits=-15)
        trailer = struct.pack("<II", zlib_ng.crc32(block), len(block))
        parts += [_BGZF_HEADER, struct.pack("<H", len(packed) + 25), packed, trailer]
    return b"".join(parts)
