"""Scoring written the slow, plain way, and writers of small alignments.

A block is a list of rows, and a row is (name, start, strand, size of the source, text).
"""

from itertools import combinations

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def on_strand(sequence, strand):
    return sequence if strand == "+" else sequence.translate(_COMPLEMENT)[::-1]


def listed_columns(blocks):
    found = []
    for block in blocks:
        new = [[] for _ in block[0][4]]
        for name, start, strand, size, text in block:
            filled = [column for column, letter in zip(new, text, strict=True) if letter != "-"]
            for along, column in enumerate(filled, start):
                column.append((name, along if strand == "+" else size - 1 - along))
        found += new
    return found


def columns(blocks):
    return [frozenset(column) for column in listed_columns(blocks)]


def pairs(blocks):
    return {pair for column in columns(blocks) for pair in combinations(sorted(column), 2)}


def counts(true, predicted, keep=lambda pair: True):
    return tuple(sum(map(keep, each)) for each in (true, predicted, true & predicted))


def counts_of(result):
    return result.true_pairs, result.predicted_pairs, result.correct_pairs


def left_aligned(top, bottom):
    """Two rows, after moving one gap at a time one step left until none moves."""
    kept = [pair for pair in zip(top, bottom, strict=True) if pair != ("-", "-")]
    rows = [[pair[side] for pair in kept] for side in (0, 1)]
    start = 1
    while start < len(kept):
        for gapped, full in (rows, rows[::-1]):
            if gapped[start] == "-" and "-" not in (gapped[start - 1], full[start - 1]):
                last = start
                while last + 1 < len(kept) and gapped[last + 1] == "-":
                    last += 1
                alone = last + 1 == len(kept) or full[last + 1] != "-"
                if alone and full[start - 1] == full[last]:
                    gapped[start - 1], gapped[last] = "-", gapped[start - 1]
                    start = 0
                    break
        start += 1
    return ["".join(row) for row in rows]


def as_block(rows):
    return [(name, 0, "+", len(text.replace("-", "")), text) for name, text in rows.items()]


def maf_text(blocks, header="##maf version=1"):
    lines = [header]
    for block in blocks:
        lines.append("\na score=0")
        for name, start, strand, size, text in block:
            lines.append(f"s {name} {start} {len(text.replace('-', ''))} {strand} {size} {text}")
    return "\n".join(lines) + "\n"


def fasta_text(rows):
    return "".join(f">{name}\n{text}\n" for name, text in rows.items())


def gapped_at_random(pieces, slack, rng):
    width = max(map(len, pieces)) + rng.randint(0, slack)
    rows = []
    for piece in pieces:
        places = dict(zip(sorted(rng.sample(range(width), len(piece))), piece, strict=True))
        rows.append("".join(places.get(column, "-") for column in range(width)))
    return rows


def random_sequences(names, rng, letters="ACGT"):
    return {name: "".join(rng.choices(letters, k=rng.randint(8, 14))) for name in names}


def random_global(sequences, rng):
    return dict(zip(sequences, gapped_at_random(list(sequences.values()), 4, rng), strict=True))


def random_block(sequences, rng, rows=None):
    """Rows on either strand, which may repeat a sequence and its bases."""
    heads, pieces = [], []
    for name in rng.choices(list(sequences), k=rows or rng.randint(1, 5)):
        strand, size = rng.choice("++-"), len(sequences[name])
        start = rng.randrange(4)
        heads.append((name, start, strand, size))
        pieces.append(on_strand(sequences[name], strand)[start : rng.randint(start + 1, size)])
    texts = gapped_at_random(pieces, 2, rng)
    return [(*head, text) for head, text in zip(heads, texts, strict=True)]


def off_target(true, predicted, reach):
    """The predicted pairs with no true pair, nor any base and itself, in reach in both bases."""

    def near(one, other):
        return one[0] == other[0] and abs(one[1] - other[1]) <= reach

    anchors = true | {pair[::-1] for pair in true}
    anchors |= {
        ((name, at),) * 2 for (name, last), _ in predicted for at in range(last + reach + 1)
    }
    return {(x, y) for x, y in predicted if not any(near(x, a) and near(y, b) for a, b in anchors)}


def comparator_tests(own, other):
    """mafComparator's pairs of the first blocks, and those of them that pass in the second."""
    shared = {row[0] for b in own for row in b} & {row[0] for b in other for row in b}
    own, other = ([[row for row in b if row[0] in shared] for b in each] for each in (own, other))
    own, other = ([block for block in each if len(block) > 1] for each in (own, other))
    tests = {pair for column in listed_columns(own) for pair in combinations(sorted(column), 2)}
    targets = columns(other)
    return tests, {pair for pair in tests if any(column.issuperset(pair) for column in targets)}
