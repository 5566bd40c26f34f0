"""The trees of a NEXUS file, with their tips' names translated."""

import re

from tree_sim.tree import Tree

from .newick import END, Scanner, Token, parse_tree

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


def parse_nexus(scanner: Scanner, require_lengths: bool) -> list[Tree]:
    scanner.next(_TOKEN)  # the #NEXUS line
    trees: list[Tree] = []
    block = ""
    taxa: list[str] = []
    translation: dict[str, str] = {}
    while (first := scanner.next(_TOKEN)).kind != END:
        command = first.text.lower()
        if block == "trees" and command in ("tree", "utree"):
            _until(scanner, "=")
            # Without a table, a number that is not itself a taxon's name counts along the taxa.
            numbered = {str(n): name for n, name in enumerate(taxa, 1)} | {t: t for t in taxa}
            tree = parse_tree(scanner, require_lengths, translation or numbered)
            if tree is None:
                scanner.fail(first.offset, "the file ends inside this command")
            _check_translated(scanner, first, tree, translation)
            trees.append(tree)
            continue
        words = [] if first.kind == ";" else _until(scanner, ";")
        if command == "begin" and words:
            block, translation = words[0].text.lower(), {}
        elif command == "taxlabels":
            taxa = [word.text for word in words]
        elif command == "translate" and block == "trees":
            translation = _translation(scanner, words)
    return trees


def _until(scanner: Scanner, mark: str) -> list[Token]:
    tokens = []
    while (token := scanner.next(_TOKEN)).kind not in (mark, END):
        tokens.append(token)
    return tokens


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
            scanner.fail(at.offset, f"tip {name} is not in the Translate table")
