"""Model files: an archive whose header is the model's card."""

import hashlib
from pathlib import Path

from tree_sim.errors import InputError
from tree_sim.models.options import switch

from .archive import Arrays, fingerprint, read_archive, write_archive
from .centred.model import CentredModel
from .learned import Card, LearnedModel
from .paper.table import TableModel
from .paper.windows import WindowModel

_MODEL_CLASSES: dict[str, type[LearnedModel]] = {
    "centred": CentredModel,
    "seq2seq": WindowModel,
    "bilstm": WindowModel,
    "table": TableModel,
    "smoothed-table": TableModel,
}


def make_model(card: Card, arrays: Arrays) -> LearnedModel:
    return _MODEL_CLASSES[card["settings"]["architecture"]](card, arrays)


def save_model_file(model: LearnedModel, path: Path) -> None:
    write_archive(path, {"card": model.card, "contents": fingerprint(model.arrays)}, model.arrays)


def load_model_file(path: Path | str, indels: object = True) -> LearnedModel:
    header, arrays = read_archive(Path(path))
    if "card" not in header:
        raise InputError(f"{path}: is a training checkpoint, not a finished model")
    # The kernels trust the arrays' shapes and the sampler's bounds.
    if header.get("contents") != fingerprint(arrays):
        raise InputError(f"{path}: its arrays are not the ones it was saved with")
    with Path(path).open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    try:
        model = make_model({**header["card"], "sha256": checksum}, arrays)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: the model's card lacks {error}") from None
    model.makes_indels = switch(indels, "indels")
    return model
