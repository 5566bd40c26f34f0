"""A strict Newick parser that never recurses. What it cannot be sure of, it refuses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, NoReturn

from tree_sim.errors import InputError
from tree_sim.tree import Tree

WORD, QUOTED, END = "word", "quoted", "end"

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<mark>[(),:;])
      | (?P<word>[^\s(),:;\[\]'"](?:[^(),:;\[\]\r\n]*[^\s(),:;\[\]])?)
      | (?P<quoted>'(?:[^'\r\n]|'')*+'|"[^"\r\n]*")
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)
_BRACKET = re.compile(r"[\[\]]")
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_LENGTH = re.compile(_NUMBER)
# 95, 0.98/100 or, from ASTRAL, '[q1=0.9;q2=0.1]'.
_SUPPORT = re.compile(rf"/?{_NUMBER}%?(?:/(?:{_NUMBER}|NA)?)*|\[.*\]")


class Token(NamedTuple):
    kind: str  # a punctuation mark, WORD, QUOTED or END
    text: str
    offset: int


class Scanner:
    """Tokens without comments, and errors that name the place."""

    def __init__(self, text: str, source: str) -> None:
        self.text, self.source, self.offset = text, source, 0

    def next(self, pattern: re.Pattern[str] = _TOKEN) -> Token:
        while match := pattern.match(self.text, self.offset):
            kind = match.lastgroup or ""
            text, start, self.offset = match[kind], match.start(kind), match.end()
            if kind == "mark":
                return Token(text, text, start)
            if kind == WORD:
                return Token(WORD, text, start)
            if kind == QUOTED:
                return Token(QUOTED, text[1:-1].replace("''", "'"), start)
            if text != "[":
                self.fail(start, "a stray ]" if text == "]" else "this quote is never closed")
            self._skip_comment(start)
        return Token(END, "", len(self.text.rstrip()))

    def _skip_comment(self, start: int) -> None:
        depth = 0
        for bracket in _BRACKET.finditer(self.text, start):
            depth += 1 if bracket[0] == "[" else -1
            if not depth:
                self.offset = bracket.end()
                return
        self.fail(start, "this [ comment is never closed")

    def fail(self, offset: int, message: str) -> NoReturn:
        lines = re.split(r"\r\n?|\n", self.text[:offset])
        raise InputError(
            f"{self.source}, line {len(lines)}, column {len(lines[-1]) + 1}: {message}"
        )


@dataclass(slots=True)
class _Node:
    parent: int
    offset: int
    is_tip: bool = True
    label: str = ""
    length: float | None = None


def parse_tree(
    scanner: Scanner, require_lengths: bool, translation: Mapping[str, str] | None = None
) -> Tree | None:
    """The next tree, up to its semicolon; None at the end of the text."""
    token = scanner.next()
    if token.kind == END:
        return None
    nodes, current = [_Node(-1, token.offset)], 0
    while True:
        while token.kind == "(":
            nodes[current].is_tip = False
            token = scanner.next()
            nodes.append(_Node(current, token.offset))
            current = len(nodes) - 1
        token = _read_label_and_length(scanner, token, nodes[current])
        while token.kind == ")" and current:
            current = nodes[current].parent
            nodes[current].offset = token.offset
            token = _read_label_and_length(scanner, scanner.next(), nodes[current])
        if token.kind != "," or not current:
            break
        token = scanner.next()
        nodes.append(_Node(nodes[current].parent, token.offset))
        current = len(nodes) - 1
    if len(nodes) == 1 and nodes[0].length is None:
        scanner.fail(nodes[0].offset, "not a Newick or NEXUS tree, which would start with (")
    if token.kind not in (";", END):
        expected = "',' or ')'" if current else "';'"
        scanner.fail(token.offset, f"expected {expected}, but found {token.text[:40]!r}")
    if current:
        scanner.fail(token.offset, "the tree ends before each ( is closed")
    return _build(scanner, nodes, require_lengths, translation or {})


def _read_label_and_length(scanner: Scanner, token: Token, node: _Node) -> Token:
    if token.kind in (WORD, QUOTED):
        if node.is_tip or not _SUPPORT.fullmatch(token.text):
            node.label = token.text
        token = scanner.next()
    if token.kind == ":":
        token = scanner.next()
        if token.kind != WORD or not _LENGTH.fullmatch(token.text):
            scanner.fail(token.offset, f"expected a branch length, but found {token.text[:40]!r}")
        node.length = float(token.text)
        token = scanner.next()
    return token


def _build(
    scanner: Scanner, nodes: list[_Node], require_lengths: bool, translation: Mapping[str, str]
) -> Tree:
    if nodes[0].length or nodes[0].is_tip:
        for node in nodes:
            node.parent += 1
        nodes.insert(0, _Node(-1, nodes[0].offset, is_tip=False))
    names = _names(scanner, nodes, translation)
    for index, node in enumerate(nodes):
        if node.length is None and index and require_lengths:
            tip = next(later for later in range(index, len(nodes)) if nodes[later].is_tip)
            what = "" if node.is_tip else "the clade that starts with "
            scanner.fail(node.offset, f"the branch above {what}{names[tip]!r} has no length")
        if not 0 <= (node.length or 0) < float("inf"):
            scanner.fail(
                node.offset,
                f"the branch above {names[index]!r} has length {node.length:g}; "
                "a length must be finite and not negative",
            )
    parents = tuple(node.parent for node in nodes)
    return Tree(tuple(names), parents, tuple(node.length or 0.0 for node in nodes))


def _names(scanner: Scanner, nodes: list[_Node], translation: Mapping[str, str]) -> list[str]:
    """Tips must be distinct. Ancestors with no label or a repeated one are named in pre-order."""
    names, taken = [""] * len(nodes), set()
    for index, node in sorted(enumerate(nodes), key=lambda item: not item[1].is_tip):
        name = translation.get(node.label, node.label) if node.is_tip else node.label
        if node.is_tip and not name.strip():
            scanner.fail(node.offset, "a tip has no name")
        if node.is_tip and name in taken:
            scanner.fail(node.offset, f"a second tip is named {name!r}")
        if name not in taken:
            names[index] = name
            taken.add(name)
    if not names[0] and "root" not in taken:
        names[0] = "root"
    fresh: Iterator[str] = (f"anc{n}" for n in count(1) if f"anc{n}" not in taken)
    return [name or next(fresh) for name in names]
