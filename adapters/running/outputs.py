"""Write outputs in a hidden folder, and move them into place only when all are whole."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from zlib_ng.zlib_ng import crc32

from tree_sim.errors import InputError

from .locks import take_lock
from .stopping import stoppable, uninterrupted

RECORD = "run.yaml"
_STAGE = ".unfinished"
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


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
            if folder in file.parents and file.relative_to(folder) in _recorded_files(path, record):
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
    known_checksums: Mapping[Path, str] | None = None,
    record: str = RECORD,
) -> None:
    """Write the record of a run, adding the checksum of each staged file under `outputs`."""
    known = known_checksums or {}
    outputs = {
        name.as_posix(): known.get(stage / name) or file_checksum(stage / name)
        for name in _files(stage)
    }
    with (stage / record).open("w", encoding="utf-8") as file:
        yaml.dump(
            {**content, "outputs": outputs}, file, _DUMPER, sort_keys=False, allow_unicode=True
        )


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
    old = _recorded_files(folder, record)
    new = sorted(_files(stage), key=lambda name: name == Path(record))
    ours = set(old)
    for name in new:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(f"{folder / name}: was not written by an earlier run, so it is kept")
    moves = [(folder / name, stage.with_name("old") / name) for name in old]
    moves += [(stage / name, folder / name) for name in new]
    done: list[tuple[Path, Path]] = []
    with uninterrupted():
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                done.append((source, source.rename(target)))
        except OSError:
            for source, target in reversed(done):
                target.rename(source)
            raise
        for emptied in sorted({up for name in old for up in name.parents[:-1]}, reverse=True):
            with suppress(OSError):
                (folder / emptied).rmdir()


def _recorded_files(folder: Path, record: str) -> list[Path]:
    """The record, then those of its outputs that really lie in the folder."""
    try:
        listed = {Path(name) for name in yaml.safe_load((folder / record).read_bytes())["outputs"]}
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return []
    return [Path(record), *sorted(listed.intersection(_files(folder)) - {Path(record)})]


def _files(folder: Path) -> list[Path]:
    return sorted(
        Path(parent, name).relative_to(folder)
        for parent, _, names in os.walk(folder)
        for name in names
    )
