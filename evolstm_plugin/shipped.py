"""The models that come with the package, as registered by entry point."""

from pathlib import Path

from .learned import LearnedModel
from .model_file import load_model_file

_WEIGHTS = Path(__file__).parent / "weights"


def primates(indels: bool = True) -> LearnedModel:
    """The default: centred LSTMs, trained on the human, chimpanzee and gorilla branches."""
    return load_model_file(_WEIGHTS / "evolstm.npz", indels)


def paper(indels: bool = True) -> LearnedModel:
    """The seq2seq network of Lim & Blanchette 2020, trained on the same primate branches."""
    return load_model_file(_WEIGHTS / "evolstm-paper.npz", indels)


def zymoseptoria(indels: bool = True) -> LearnedModel:
    """Centred LSTMs, trained on non-coding DNA of Zymoseptoria fungi."""
    return load_model_file(_WEIGHTS / "evolstm-zymoseptoria.npz", indels)
