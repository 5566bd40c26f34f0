"""A strict Newick parser that never recurses. What it cannot be sure of, it refuses."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple, NoReturn

import numpy as np

from tree_sim.accelerate import brief_kernel
from tree_sim.arrays import Bytes, Ints
from tree_sim.errors import InputError
from tree_sim.tree import Tree

from . import tree_marks as marks
from .nodes import NodeError, Nodes, Rules, build_tree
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
# Most trees have no space, quote, comment or missing length, and are cut up in one call.
_PLAIN_TREE = re.compile(r"\s*(\([\w(),:./|+-]*);")
_DIGITS = re.compile(r"[0-9.eE+-]*")
_OPEN, _CLOSE, _COMMA, _COLON = b"(),:"
_QUOTE_IT = "; if it is part of a name, put the name in single quotes"


class Parsed(NamedTuple):
    tree: Tree
    span: float | None = None  # how many bases it holds for
    opens_locus: bool = False  # it does not go on from the span before it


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


def parse_tree(
    scanner: Scanner, rules: Rules, translation: Mapping[str, str] | None = None
) -> Parsed | None:
    """The next tree, up to its semicolon; None at the end of the text."""
    span, rate = _read_span(scanner, rules)
    if plain := _PLAIN_TREE.match(scanner.text, scanner.offset):
        with suppress(NodeError, ValueError):  # reading it token by token will name the place
            tree = build_tree(_plain_nodes(plain[1]), rules, translation or {})
            scanner.offset = plain.end()
            return Parsed(tree if rate == 1 else tree.scaled(rate), span)
    scanner.comments.clear()
    if (token := scanner.next()).kind == END:
        return None
    nodes, offsets = _read_nodes(scanner, rules, token)
    for comment in scanner.comments if rules.require_lengths else ():
        if marks.MODEL_COMMENT.match(comment.text):
            scanner.fail(comment.offset, marks.model_problem(comment.text))
    try:
        tree = build_tree(nodes, rules, translation or {})
    except NodeError as error:
        scanner.fail(offsets[error.node], str(error))
    return Parsed(tree if rate == 1 else tree.scaled(rate), span)


def _read_span(scanner: Scanner, rules: Rules) -> tuple[float | None, float]:
    """From the comments before a tree: its span, and Seq-Gen's factor on its lengths."""
    if not (rules.require_lengths and (mark := scanner.skip(marks.SPAN_COMMENT))):
        return None, 1
    span, rate = float(mark["span"]), float(mark["rate"] or 1)
    if not rules.allow_spans:
        scanner.fail(mark.start("mark"), marks.span_problem(mark["mark"]))
    if not (0 <= span < math.inf and 0 <= rate < math.inf):
        scanner.fail(mark.start("mark"), "a span and its rate must be finite, and not negative")
    return span, rate


def _plain_nodes(text: str) -> Nodes:
    """Raises ValueError unless each node but the top one is a plain label and a length."""
    parents, places = _shape(np.frombuffer(text.encode(), np.uint8)).tolist()
    words = text.replace("(", "").replace(")", ",").replace(":", ",").split(",")
    lengths = words[1::2]
    if len(parents) < 2 or not _DIGITS.fullmatch("".join(lengths)):
        raise ValueError
    in_preorder = itemgetter(*places)
    return Nodes(
        parents, list(in_preorder(words[::2])), list(in_preorder([*map(float, lengths), math.nan]))
    )


@brief_kernel
def _shape(text: Bytes) -> Ints:
    """Each node's parent, and its place among the labels. Empty if the text is not plain."""
    shape, none = np.empty((2, len(text)), np.int64), np.empty((2, 0), np.int64)
    shape[0, 0], last = -1, _COMMA
    current = labels = colons = count = 0
    for letter in text:
        if letter == _OPEN and last != _OPEN and last != _COMMA:
            return none
        if (letter == _COMMA) | (letter == _CLOSE):
            if colons != 1 or not current:
                return none
            shape[1, current], current, labels, colons = labels, shape[0, current], labels + 1, 0
        if (letter == _OPEN) | (letter == _COMMA):
            count += 1
            shape[0, count], current = current, count
        colons, last = colons + (letter == _COLON), letter
    shape[1, 0] = labels
    return none if current or colons > 1 else shape[:, : count + 1]


def _read_nodes(scanner: Scanner, rules: Rules, token: Token) -> tuple[Nodes, list[int]]:
    """And where each one's label would be."""
    nodes, offsets = Nodes([], [], []), list[int]()

    def added(parent: int, at: Token) -> int:
        nodes.parents.append(parent)
        nodes.labels.append("")
        nodes.lengths.append(math.nan)
        offsets.append(at.offset)
        return len(offsets) - 1

    current = added(-1, token)
    while True:
        while token.kind == "(":
            current = added(current, token := scanner.next())
        token = _read_label_and_length(scanner, rules, token, nodes, current)
        while token.kind == ")" and current:
            current = nodes.parents[current]
            offsets[current] = token.offset
            token = _read_label_and_length(scanner, rules, scanner.next(), nodes, current)
        if token.kind != "," or not current:
            break
        current = added(nodes.parents[current], token := scanner.next())
    if len(offsets) == 1 and math.isnan(nodes.lengths[0]):
        scanner.fail(offsets[0], NOT_A_TREE)
    if token.kind not in (";", END):
        expected = "',' or ')'" if current else "';'"
        scanner.fail(token.offset, f"expected {expected}, but found {token.text[:40]!r}")
    if current:
        scanner.fail(token.offset, "the tree ends before each ( is closed")
    return nodes, offsets


def _read_label_and_length(
    scanner: Scanner, rules: Rules, token: Token, nodes: Nodes, node: int
) -> Token:
    if token.kind in (WORD, QUOTED):
        label, is_tip = token.text, node == len(nodes.parents) - 1
        if token.kind == WORD:
            if (marks.HYBRID_TIP if is_tip else marks.HYBRID_CLADE).fullmatch(label):
                scanner.fail(token.offset, marks.hybrid_problem(label) + _QUOTE_IT)
            label = _untagged(scanner, rules, token, marks.MODEL_TAG_OF_LABEL, _QUOTE_IT)
        nodes.labels[node], token = label, scanner.next()
    if token.kind == ":":
        token = scanner.next()
        text = _untagged(scanner, rules, token, marks.MODEL_TAG_OF_LENGTH)
        if token.kind == WORD and _LENGTH.fullmatch(text):
            nodes.lengths[node] = float(text)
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
