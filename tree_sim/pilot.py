"""A sample of the root that evolves as the root will: with its constraints and rate variation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bytes, Floats, Floats32
from .bases import decode, encode
from .constraints import ConstraintTracks, RateVariation
from .engine.lineage import PADDING, Selection, inheritance, new_lineage, new_selection
from .engine.walk import padded
from .models.interface import MutationModel
from .roots import Contig, DrawnLetters, RootSample, sample_root
from .streams import new_stream, stream_key

_PIECES, _PIECE = 16, 2**16
_CORE = slice(PADDING, -PADDING)
_SUBSTITUTIONS_A_PIECE = 2500


class Piece(NamedTuple):
    """Stored bases, padded, and their tracks."""

    bases: Bytes
    selection: Selection


class Step(NamedTuple):
    """What a piece became, the substitutions that count, and the mean of the sites that do."""

    piece: Piece
    substitutions: int
    sites: float


class SpeedClass(NamedTuple):
    speed: float  # as a share of the rate at which the model proposes
    letters: Bytes


@dataclass(frozen=True)
class Pilot:
    """Pieces of one size, of which any first few are a fair sample too. `label` seeds its draws."""

    pieces: Sequence[Piece]
    neutral_only: bool
    top_rate: float
    label: int = 0

    @classmethod
    def of(cls, source: Sequence[Contig] | Floats, variation: RateVariation) -> "Pilot":
        """From the contigs, or from the background that roots are drawn from."""
        if isinstance(source, np.ndarray):
            drawn = DrawnLetters(_PIECES * _PIECE, source, stream_key("drawn sample"))
            sample = RootSample(drawn[:])
        else:
            sample = sample_root(source)
        pieces, stream = [], new_stream("pilot")
        if len(sample.letters):
            letters = np.resize(sample.letters, (_PIECES, _PIECE))
            accept, zones = _tiled(sample.accept), _tiled(sample.coding_zones)
            for index in range(_PIECES):
                bases = encode(padded(letters[index]), stream)
                tracks = ConstraintTracks(accept[index], zones[index])
                selection = new_selection(len(bases), tracks, variation.classes, stream)
                pieces.append(Piece(bases, selection))
        return cls(pieces, sample.neutral_only, variation.classes.top_rate)

    def evolve(self, piece: Piece, model: MutationModel, amount: float, label: object) -> Step:
        """The piece is then cut or repeated, back to its size."""
        bases, selection = piece
        stream = new_stream("pilot", self.label, label)
        lineage = new_lineage(bases, PADDING, len(bases) - PADDING, selection, 1, False, stream)
        model.evolve(lineage, float(amount))
        bases, selection, made, neutral = inheritance(lineage)
        sites = sum(self._sites(each) for each in (piece, Piece(bases, selection))) / 2
        made = neutral if self.neutral_only and len(selection.accept) else made
        if len(bases) == 2 * PADDING:
            return Step(piece, made, sites)
        accept, zones, rate = map(_resized, selection[:3])
        resized = Piece(_resized(bases), Selection(accept, zones, rate, selection.classes))
        return Step(resized, made, sites)

    def descendant(self, model: MutationModel, amount: float, depth: float) -> "Pilot":
        """What a clade inherits after `amount` of the model, which is `depth` deep."""
        # In each part, a piece grows or shrinks only so much.
        parts = math.ceil(depth * max(model.indel_bases)) or 1
        pieces = self.pieces[: fewest_pieces(model) or _PIECES]
        for part in range(parts):
            pieces = [
                self.evolve(piece, model, amount / parts, ("inherited", part, index)).piece
                for index, piece in enumerate(pieces)
            ]
        return replace(self, pieces=pieces, label=stream_key(self.label, depth))

    @cached_property
    def speed_classes(self) -> list[SpeedClass]:
        """The letters of the sites that count, by their speed to an eighth; the fastest last."""
        if not self.pieces:
            return []
        letters = decode(np.concatenate([piece.bases[_CORE] for piece in self.pieces]))
        if not len(self.pieces[0].selection.accept):
            return [SpeedClass(1.0, letters)]
        speeds = np.concatenate([self._speeds(piece.selection) for piece in self.pieces])
        with np.errstate(divide="ignore"):
            classes = np.clip(6 * np.log2(speeds) + 64.5, speeds > 0, 64).astype(np.uint8)
        members = (classes == each for each in np.flatnonzero(np.bincount(classes)[1:]) + 1)
        return [SpeedClass(float(speeds[m].mean(dtype=np.float64)), letters[m]) for m in members]

    def _speeds(self, selection: Selection) -> Floats32:
        accept = selection.accept[_CORE]
        return np.asarray(selection.rate[_CORE] * (accept == 1 if self.neutral_only else accept))

    def _sites(self, piece: Piece) -> float:
        """Counting each by its rate takes out the noise of having drawn the rates."""
        if not len(piece.selection.accept):
            return len(piece.bases) - 2 * PADDING
        rates = self._speeds(piece.selection) if self.neutral_only else piece.selection.rate[_CORE]
        return self.top_rate * float(rates.sum(dtype=np.float64))


def fewest_pieces(model: MutationModel) -> int:
    """How many are enough to stand for the root. A costly model asks for a smaller pilot."""
    return -(-model.pilot_substitutions // _SUBSTITUTIONS_A_PIECE)


def _tiled(track: NDArray[Any]) -> NDArray[Any]:
    """A padded row for each piece. An empty track stays empty."""
    if not len(track):
        return np.empty((_PIECES, 0), track.dtype)
    return np.pad(np.resize(track, (_PIECES, _PIECE)), [(0, 0), (PADDING, PADDING)])


def _resized(track: NDArray[Any]) -> NDArray[Any]:
    if not len(track):
        return track
    return np.concatenate([track[:PADDING], np.resize(track[_CORE], _PIECE), track[-PADDING:]])
