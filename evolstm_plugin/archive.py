"""The container of model files and checkpoints: a zip of plain arrays and one JSON header."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tree_sim.errors import InputError

Arrays = dict[str, NDArray[Any]]

FORMAT, FORMAT_VERSION = "evolstm-model", 2
_HEADER = "header.json"
_MOST_BYTES = 2**32


def fingerprint(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.shape}{array.dtype.str}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_archive(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """Replace the file in one move. Equal contents give equal bytes."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, **header}
    unfinished = path.with_name(path.name + ".unfinished")
    try:
        with zipfile.ZipFile(unfinished, "w") as archive:
            archive.writestr(_member(_HEADER), json.dumps(header, indent=1))
            for name, array in arrays.items():
                with archive.open(_member(f"{name}.npy"), "w") as file:
                    np.save(file, array, allow_pickle=False)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED
    return member


def read_archive(path: Path) -> tuple[dict[str, Any], Arrays]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise InputError(f"{path}: unpacks to more than 4 GiB, which no model needs")
            header = json.loads(archive.read(_HEADER))
            if header["format"] != FORMAT:
                raise KeyError(FORMAT)
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: has format version {header['format_version']}, but this EvoLSTM "
                    f"reads up to {FORMAT_VERSION}; upgrade EvoLSTM"
                )
            return header, {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _HEADER
            }
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}: not an EvoLSTM model file, or one that is cut or damaged"
        ) from None
