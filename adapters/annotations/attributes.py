"""The attributes of a GFF record that must change when it is moved, turned or copied."""

import re
from collections.abc import Callable

_POSITION_ATTRIBUTE = re.compile(
    r"(?:^|;)\s*(?:transl_except|anticodon|(?:start|end|rpt_unit)_range)[= ][^;]*"
)
_ESCAPE_OR_NUMBER = re.compile(r"%..|(\d+)")
_LOCATION = re.compile(r"pos:(complement\()?(.*?)(?(1)\))(?=(?:,|%2[Cc])aa:)")
_RANGE = re.compile(r'\b(start|end|rpt_unit)(_range[= ]"?)(\d+|\.)(,|\.\.)(\d+|\.)')
_OTHER_END = {"start": "end", "end": "start"}
_NAMING = re.compile(
    r"((?:^|;)\s*(?:(?:ID|Parent|Derives_from|(?:gene|transcript|exon)_id)[= ]|name )"
    r'[= ]*"?)([^";]+)'
)
GENE_INDEX = re.compile(r'((?:^|;)\s*gene_index[= ]+"?)(\d+)')


def with_positions(attributes: str, moved: Callable[[int], int], is_turned: bool) -> str:
    """Positions count from 1."""

    def number(found: re.Match[str]) -> str:
        return str(moved(int(found[1]))) if found[1] else found[0]

    def attribute(found: re.Match[str]) -> str:
        text = _ESCAPE_OR_NUMBER.sub(number, found[0])
        if not is_turned:
            return text
        text = _RANGE.sub(lambda f: f"{_OTHER_END.get(f[1], f[1])}{f[2]}{f[5]}{f[4]}{f[3]}", text)
        return _LOCATION.sub(_turned_location, text)

    return _POSITION_ATTRIBUTE.sub(attribute, attributes)


def _turned_location(found: re.Match[str]) -> str:
    numbers = list(filter(None, _ESCAPE_OR_NUMBER.findall(found[2])))
    inside = _ESCAPE_OR_NUMBER.sub(lambda each: numbers.pop() if each[1] else each[0], found[2])
    return f"pos:{inside}" if found[1] else f"pos:complement({inside})"


def with_suffix(attributes: str, suffix: str) -> str:
    """After its own id, and those of the records that it belongs to."""
    return _NAMING.sub(
        lambda found: found[1] + ",".join(f"{n.strip()}{suffix}" for n in found[2].split(",")),
        attributes,
    )


def with_gene_index(attributes: str, index: int) -> str:
    return GENE_INDEX.sub(lambda found: f"{found[1]}{index}", attributes, count=1)
