"""Write outputs in a hidden folder, and move them into place only when all are whole."""

import os
import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from zlib_ng.zlib_ng import crc32

from tree_sim.errors import InputError

from .locks import take_lock
from .stopping import stoppable, uninterrupted

RECORD = "run.yaml"
_STAGE = ".unfinished"
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_FILE = re.compile(r"[a-z][\w/.-]{0,100}\.[a-z]+", re.ASCII)


@contextmanager
def staged_file(
    path: Path, overwrite: bool = False, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Yield a temporary path with the same name, which becomes `path` if the block succeeds.

    No file among `inputs` is replaced, even on `overwrite`.
    """
    if path.resolve() in _existing_files(inputs):
        raise InputError(f"{path}: is an input, so the output cannot go there")

    def check() -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: exists, and is not an ordinary file")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists; choose another name, or pass --overwrite")

    check()
    target = path.resolve()
    with _stage(target.with_name(f".{target.name[:60]}{_STAGE}"), path) as stage:
        with stoppable():  # ends before the move, so that a stopped run moves nothing
            yield stage / path.name
        check()
        (stage / path.name).replace(target)


@contextmanager
def staged_folder(
    path: Path, overwrite: bool = False, record: str = RECORD, inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `path` if the block succeeds.

    End the block with `write_record`. The record arrives last and so marks a finished run. On
    `overwrite`, the files that the earlier record lists are removed, and no others; if one of
    them is among `inputs`, the run is refused.
    """
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: exists, and is not a folder")
    with _stage(path / _STAGE, path) as stage:
        if not overwrite and any(entry.name != _STAGE for entry in path.iterdir()):
            raise InputError(f"{path}: is not empty; choose another folder, or pass --overwrite")
        folder = path.resolve()
        for file in _existing_files(inputs):
            if folder in file.parents and str(file.relative_to(folder)) in _recorded_files(
                path, record
            ):
                raise InputError(
                    f"{file}: is an input, but overwriting {path} would remove it; "
                    "choose another folder"
                )
        with stoppable():  # ends before the move, so that a stopped run moves nothing
            yield stage
        _publish(stage, path, record)


def _existing_files(values: Iterable[object]) -> list[Path]:
    """The values that name files, and not a model, a tree in Newick or nothing."""
    names = (value for value in values if isinstance(value, str | os.PathLike))
    return [Path(name).resolve() for name in names if os.path.isfile(name)]  # noqa: PTH113 (Path's raises on long text)


def write_record(
    stage: Path,
    content: Mapping[str, object],
    known_checksums: Mapping[str, str] | None = None,
    record: str = RECORD,
    are_all_known: bool = False,
) -> None:
    """Write the record of a run, adding the checksum of each staged file under `outputs`."""
    known = known_checksums or {}
    dump = partial(yaml.dump, Dumper=_DUMPER, sort_keys=False, allow_unicode=True)
    lines: list[Any] = []
    prefix = len(f"{stage}/")
    for name in sorted(path[prefix:] for path in known) if are_all_known else _files(stage):
        checksum = known.get(f"{stage}/{name}") or file_checksum(stage / name)
        # The dumper would take longer over a file's name than a small tree takes to simulate.
        is_plain = _PLAIN_FILE.fullmatch(name)
        lines.append(f"{name}: {checksum}\n" if is_plain else dump({name: checksum}))
    outputs = textwrap.indent("".join(lines), "  ") if lines else "  {}\n"
    text = f"{dump(dict(content)) if content else ''}outputs:\n{outputs}"
    (stage / record).write_text(text, encoding="utf-8")


def checksum_text(crc: int) -> str:
    return f"crc32:{crc:08x}"


def file_checksum(path: Path) -> str:
    crc = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(2**20):
            crc = crc32(chunk, crc)
    return checksum_text(crc)


@contextmanager
def _stage(hidden: Path, target: Path) -> Iterator[Path]:
    """Hold a lock that dies with the process, so that a killed run's leftovers can be cleared."""
    created = [folder for folder in hidden.parents if not folder.exists()]
    try:
        with stoppable(), _locked(hidden, target):
            shutil.rmtree(hidden / "files", ignore_errors=True)
            (hidden / "files" / "new").mkdir(parents=True)
            yield hidden / "files" / "new"
    except OSError as error:
        failed = Path(error.filename or hidden)
        if not (error.errno and (failed.is_relative_to(hidden.parent) or failed in created)):
            raise
        raise InputError(f"{target}: cannot be written: {error.strerror}") from None
    finally:
        for folder in created:
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def _locked(hidden: Path, target: Path) -> Iterator[None]:
    hidden.mkdir(parents=True, exist_ok=True)
    with (hidden / "lock").open("a+b", buffering=0) as lock:
        take_lock(lock, target)
        try:
            yield
        finally:
            with uninterrupted():
                shutil.rmtree(hidden / "files", ignore_errors=True)
                (hidden / "lock").unlink(missing_ok=True)
                lock.close()
                with suppress(OSError):
                    hidden.rmdir()


def _publish(stage: Path, folder: Path, record: str) -> None:
    old, aside = _recorded_files(folder, record), stage.with_name("old")
    new = sorted(_arrivals(stage, folder, "", set(old)), key=lambda name: name == record)
    moves = [(f"{folder}/{name}", f"{aside}/{number}") for number, name in enumerate(old)]
    moves += [(f"{stage}/{name}", f"{folder}/{name}") for name in new]
    aside.mkdir()
    with uninterrupted():
        done = 0
        try:
            for done, (source, target) in enumerate(moves):  # noqa: B007
                os.rename(source, target)  # noqa: PTH104 (there may be a hundred thousand)
        except OSError:
            for source, target in reversed(moves[:done]):
                Path(target).rename(source)
            raise
        for emptied in sorted({up for name in old for up in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                (folder / emptied).rmdir()


def _arrivals(stage: Path, folder: Path, within: str, ours: set[str]) -> Iterator[str]:
    """What is to be moved: files, and whole folders where there is none of the name."""
    is_empty = not within and os.listdir(folder) == [_STAGE]  # noqa: PTH208
    for entry in os.scandir(stage / within):
        name = within + entry.name
        if is_empty or name in ours or not os.path.lexists(folder / name):
            yield name
        elif entry.is_dir() and (folder / name).is_dir():
            yield from _arrivals(stage, folder, f"{name}/", ours)
        else:
            raise InputError(f"{folder / name}: was not written by an earlier run, so it is kept")


def _recorded_files(folder: Path, record: str) -> list[str]:
    """The record, then those of its outputs that really lie in the folder."""
    try:
        listed = set(yaml.load((folder / record).read_bytes(), _LOADER)["outputs"])
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return []
    return [record, *sorted(listed.intersection(_files(folder)) - {record})]


def _files(folder: Path) -> list[str]:
    names, waiting = [], [""]
    while waiting:
        within = waiting.pop()
        with suppress(OSError):
            for entry in os.scandir(f"{folder}/{within}"):
                if not entry.is_dir():
                    names.append(within + entry.name)
                elif not entry.is_symlink():
                    waiting.append(f"{within}{entry.name}/")
    return sorted(names)
