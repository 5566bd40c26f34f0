"""Evolver's stats files: lines of `key;count`, which merge by adding."""

from collections import Counter
from pathlib import Path

from tree_sim.errors import InputError
from tree_sim.events import EventCounts

from ..readers.files import text_lines

_EVENTS = ("Substitute", "Insert", "Delete")
_RECORDS = ("EV_ACCEPTS", "EV_ACC_BASES", "EV_REJECTS", "EV_REJ_BASES")


def branch_stats(counts: EventCounts, node: int) -> Counter[str]:
    return Counter(
        {
            f"{record};{event}": count
            for record, column in zip(_RECORDS, counts, strict=True)
            for event, count in zip(_EVENTS, column[node].tolist(), strict=True)
        }
    )


def merged(first: Counter[str], second: Counter[str]) -> Counter[str]:
    """Unlike `+`, this keeps the keys whose count is 0."""
    total = first.copy()
    total.update(second)
    return total


def stats_text(stats: Counter[str]) -> bytes:
    return "".join(f"{key};{count}\n" for key, count in stats.items()).encode()


def read_stats(path: Path) -> Counter[str]:
    stats: Counter[str] = Counter()
    for number, line in text_lines(path):
        if text := line.partition("#")[0].strip():
            *key, count = map(str.strip, text.split(";"))
            if not (key and all(key[:2]) and count.removeprefix("-").isdecimal()):
                raise InputError(
                    f"{path}, line {number}: not Evolver's stats: expected a key, a semicolon "
                    f"and a whole number, but found {text[:60]!r}"
                )
            stats[";".join(key)] += int(count)
    return stats
