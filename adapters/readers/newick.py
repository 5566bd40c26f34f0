"""A strict Newick parser that never recurses. What it cannot be sure of, it refuses."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, NoReturn

from tree_sim.errors import InputError
from tree_sim.tree import Tree

from . import tree_marks as marks
from .tree_marks import NUMBER

WORD, QUOTED, COMMENT, END = "word", "quoted", "comment", "end"
NOT_A_TREE = "not a Newick or NEXUS tree, which would start with ("

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<mark>[(),:;])
      | (?P<word>[^\s(),:;\[\]'"](?:[^(),:;\[\]\r\n]*[^\s(),:;\[\]])?)
      | (?P<quoted>'(?:[^']|'')*+'|"[^"]*")
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)
_BRACKET = re.compile(r"[\[\]]")
_LINE_BREAK = re.compile(r"[ \t]*[\r\n]\s*")
_LENGTH = re.compile(NUMBER)
_UNKNOWN_LENGTH = re.compile(r"[+-]?(?:nan?|inf(?:inity)?)", re.I)
# 95, 0.98/100 or, from ASTRAL, '[q1=0.9;q2=0.1]'.
_SUPPORT = re.compile(rf"/?{NUMBER}%?(?:/(?:{NUMBER}|NA)?)*|\[.*\]")
# A length that is a difference of two heights can fall below 0 by this share of the longest.
_ROUNDING = 1e-10
_NEGATIVE_ADVICE = (
    "summary trees from BEAST and neighbour-joining trees can have such lengths. "
    "To take them as 0, pass --negative-as-zero"
)
_QUOTE_IT = "; if it is part of a name, put the name in single quotes"


class Rules(NamedTuple):
    """Without `require_lengths`, only the shape and the names of a tree matter."""

    require_lengths: bool
    negative_as_zero: bool


class Token(NamedTuple):
    kind: str  # a punctuation mark, WORD, QUOTED, COMMENT or END
    text: str
    offset: int


class Scanner:
    """Tokens, with the comments set aside, and errors that name the place."""

    def __init__(self, text: str, source: str) -> None:
        self.text, self.source, self.offset = text, source, 0
        self.comments: list[Token] = []

    def skip(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.offset):
            self.offset = match.end()
        return match

    def next(self, pattern: re.Pattern[str] = _TOKEN) -> Token:
        while match := pattern.match(self.text, self.offset):
            kind = match.lastgroup or ""
            text, start, self.offset = match[kind], match.start(kind), match.end()
            if kind == "mark":
                return Token(text, text, start)
            if kind == WORD:
                return Token(WORD, text, start)
            if kind == QUOTED:
                return Token(QUOTED, _LINE_BREAK.sub(" ", text[1:-1]).replace("''", "'"), start)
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
                self.comments.append(Token(COMMENT, self.text[start : self.offset], start))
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
    scanner: Scanner, rules: Rules, translation: Mapping[str, str] | None = None
) -> Tree | None:
    """The next tree, up to its semicolon; None at the end of the text."""
    scanner.comments.clear()
    token = scanner.next()
    if token.kind == END:
        return None
    for comment in scanner.comments if rules.require_lengths else ():
        if marks.SPAN_COMMENT.fullmatch(comment.text):
            scanner.fail(comment.offset, marks.span_problem(comment.text))
    nodes, current = [_Node(-1, token.offset)], 0
    while True:
        while token.kind == "(":
            nodes[current].is_tip = False
            token = scanner.next()
            nodes.append(_Node(current, token.offset))
            current = len(nodes) - 1
        token = _read_label_and_length(scanner, rules, token, nodes[current])
        while token.kind == ")" and current:
            current = nodes[current].parent
            nodes[current].offset = token.offset
            token = _read_label_and_length(scanner, rules, scanner.next(), nodes[current])
        if token.kind != "," or not current:
            break
        token = scanner.next()
        nodes.append(_Node(nodes[current].parent, token.offset))
        current = len(nodes) - 1
    if len(nodes) == 1 and nodes[0].length is None:
        scanner.fail(nodes[0].offset, NOT_A_TREE)
    if token.kind not in (";", END):
        expected = "',' or ')'" if current else "';'"
        scanner.fail(token.offset, f"expected {expected}, but found {token.text[:40]!r}")
    if current:
        scanner.fail(token.offset, "the tree ends before each ( is closed")
    for comment in scanner.comments if rules.require_lengths else ():
        if marks.MODEL_COMMENT.match(comment.text):
            scanner.fail(comment.offset, marks.model_problem(comment.text))
    return _build(scanner, nodes, rules, translation or {})


def _read_label_and_length(scanner: Scanner, rules: Rules, token: Token, node: _Node) -> Token:
    if token.kind in (WORD, QUOTED):
        label = token.text
        if token.kind == WORD:
            if (marks.HYBRID_TIP if node.is_tip else marks.HYBRID_CLADE).fullmatch(label):
                scanner.fail(token.offset, marks.hybrid_problem(label) + _QUOTE_IT)
            label = _untagged(scanner, rules, token, marks.MODEL_TAG_OF_LABEL, _QUOTE_IT)
        if node.is_tip or not _SUPPORT.fullmatch(label):
            node.label = label
        token = scanner.next()
    if token.kind == ":":
        token = scanner.next()
        text = _untagged(scanner, rules, token, marks.MODEL_TAG_OF_LENGTH)
        if token.kind == WORD and _LENGTH.fullmatch(text):
            node.length = float(text)
        elif rules.require_lengths or not _UNKNOWN_LENGTH.fullmatch(text):
            scanner.fail(token.offset, f"expected a branch length, but found {token.text[:40]!r}")
        token = scanner.next()
    return token


def _untagged(
    scanner: Scanner, rules: Rules, token: Token, pattern: re.Pattern[str], advice: str = ""
) -> str:
    if not (tag := pattern.search(token.text)):
        return token.text
    if rules.require_lengths:
        scanner.fail(token.offset + tag.start(), marks.model_problem(tag[0]) + advice)
    return token.text[: tag.start()].rstrip()


def _build(
    scanner: Scanner, nodes: list[_Node], rules: Rules, translation: Mapping[str, str]
) -> Tree:
    _zero_unusable_lengths(nodes, rules)
    if nodes[0].length or nodes[0].is_tip:
        for node in nodes:
            node.parent += 1
        nodes.insert(0, _Node(-1, nodes[0].offset, is_tip=False))
    names = _names(scanner, nodes, translation)
    for index, node in enumerate(nodes):
        if node.length is None and index and rules.require_lengths:
            tip = next(later for later in range(index, len(nodes)) if nodes[later].is_tip)
            what = "" if node.is_tip else "the clade that starts with "
            scanner.fail(node.offset, f"the branch above {what}{names[tip]!r} has no length")
        if node.length and not 0 < node.length < math.inf:
            advice = "a length must be finite" if node.length > 0 else _NEGATIVE_ADVICE
            scanner.fail(
                node.offset,
                f"the branch above {names[index]!r} has length {node.length:g}; {advice}",
            )
    parents = tuple(node.parent for node in nodes)
    return Tree(tuple(names), parents, tuple(node.length or 0.0 for node in nodes))


def _zero_unusable_lengths(nodes: list[_Node], rules: Rules) -> None:
    """Those that the rules forgive, and those that are negative only by rounding."""
    rounding = _ROUNDING * max(1, *(node.length or 0 for node in nodes))
    for node in nodes:
        if node.length and node.length < 0:
            if rules.negative_as_zero or not rules.require_lengths or -node.length <= rounding:
                node.length = 0.0
        elif node.length == math.inf and not rules.require_lengths:
            node.length = 0.0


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
