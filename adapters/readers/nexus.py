"""The trees of a NEXUS file, with their tips' names translated."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from tree_sim.tree import Tree

from .newick import END, Parsed, Scanner, Token, parse_tree
from .nodes import Rules
from .tree_marks import SPAN_NAME, span_problem

# Outside a tree, white space separates words.
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<mark>[,;=])
      | (?P<word>[^\s,;=\[\]'"][^\s,;=\[\]]*)
      | (?P<quoted>'(?:[^']|'')*+'|"[^"]*")
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)
_LINE_END = re.compile(r"[\r\n]")


@dataclass
class _Taxa:
    """The names that a file declares. `in_order` if the numbers from 1 may stand for them."""

    names: list[str] = field(default_factory=list)
    in_order: bool = True

    def spellings(self) -> dict[str, str]:
        numbered = enumerate(self.names if self.in_order else (), 1)
        return {str(n): name for n, name in numbered} | {name: name for name in self.names}


def parse_nexus(scanner: Scanner, rules: Rules) -> list[Parsed]:
    trees: list[Parsed] = []
    block = title = taxon_count = ""
    taxa, titled = _Taxa(), dict[str, _Taxa]()
    translation: dict[str, str] = {}
    reached = 0.0
    while (first := scanner.next(_TOKEN)).kind != END:
        command = first.text.lower()
        if command in ("#nexus", ";"):  # files may have been joined
            continue
        if block == "trees" and command in ("tree", "utree"):
            ends: list[float] = []
            for name in _until(scanner, "="):
                if name.kind == ";":
                    scanner.fail(first.offset, "a tree needs a name and = before it")
                if rules.require_lengths and (span := SPAN_NAME.fullmatch(name.text)):
                    ends = [float(end) for end in span.groups() if end]
                    if trees and not rules.allow_spans:
                        scanner.fail(name.offset, span_problem(f"the name {name.text}"))
                    if ends[0] not in (0, reached) or not ends[0] < ends[1] < math.inf:
                        scanner.fail(name.offset, f"{name.text} does not go on from {reached:g}")
            if (parsed := parse_tree(scanner, rules, translation)) is None:
                scanner.fail(first.offset, "the file ends inside this command")
            _check_translated(scanner, first, parsed.tree, translation)
            trees.append(Parsed(parsed.tree, ends[1] - ends[0], not ends[0]) if ends else parsed)
            reached = ends[1] if ends else 0
            continue
        words = _until(scanner, ";")
        lowered = [word.text.lower() for word in words]
        if command == "begin" and words:
            block, title, translation = lowered[0], "", taxa.spellings()
        elif command == "title" and words:
            title = lowered[0]
        elif command == "dimensions":
            taxon_count = _value("ntax", lowered)
        elif command == "taxlabels":
            taxa = titled[title] = _Taxa([word.text for word in words])
        elif command == "matrix" and (block == "data" or not taxa.names):
            names = _line_starts(scanner.text, first, words)
            taxa = _Taxa(names, in_order=str(len(names)) == taxon_count)
        elif command == "link" and block == "trees":
            translation = titled.get(_value("taxa", lowered), taxa).spellings()
        elif command == "translate" and block == "trees":
            translation = translation | _translation(scanner, words)
    if len(trees) == 1 and reached:  # a lone tree's span is the whole sequence, however long
        return [Parsed(trees[0].tree)]
    return trees


def _until(scanner: Scanner, mark: str) -> list[Token]:
    tokens = []
    while (token := scanner.next(_TOKEN)).kind not in (mark, END):
        tokens.append(token)
    return tokens


def _value(key: str, words: list[str]) -> str:
    """What follows `key =`."""
    return next((after for word, after in zip(words, words[2:], strict=False) if word == key), "")


def _line_starts(text: str, command: Token, words: list[Token]) -> list[str]:
    """The names of a matrix's rows and, where a row runs over several lines, more."""
    starts = (
        word.text
        for before, word in pairwise([command, *words])
        if before is command or _LINE_END.search(text, before.offset, word.offset)
    )
    return list(dict.fromkeys(starts))


def _translation(scanner: Scanner, words: list[Token]) -> dict[str, str]:
    table: dict[str, str] = {}
    for start in range(0, len(words), 3):
        entry = words[start : start + 3]
        commas = [word.kind == "," for word in entry]
        if commas not in ([False, False], [False, False, True]) or entry[0].text in table:
            scanner.fail(entry[0].offset, "a Translate entry is a new key, one name and a comma")
        table[entry[0].text] = entry[1].text
    return table


def _check_translated(scanner: Scanner, at: Token, tree: Tree, table: dict[str, str]) -> None:
    names = set(table.values())
    for name in (tree.names[tip] for tip in tree.tips):
        if table and name.isdigit() and name not in names:
            scanner.fail(at.offset, f"tip {name} is not in the Translate table or a TAXA block")
