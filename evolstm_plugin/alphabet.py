"""The paper's 86 symbols for what becomes of an ancestral base, and one for a longer insertion."""

import numpy as np

# Symbols 0 to 3 are bases. Then come a base with one inserted after it, and a base with two.
FIRST_WITH_ONE, FIRST_WITH_TWO = 4, 20
GAP, DUMMY = 84, 85  # the dummy stands where nothing is known
PAPER_SYMBOLS = 86
LONG_INSERTION = 86
SYMBOLS = 87

LONGEST_INDEL = 100

KEPT, SUBSTITUTED, DELETED, INSERTED = range(4)


def _fates() -> np.ndarray[tuple[int, int], np.dtype[np.uint8]]:
    fates = np.full((4, SYMBOLS), INSERTED, np.uint8)
    fates[:, :4] = np.where(np.eye(4), KEPT, SUBSTITUTED)
    fates[:, GAP], fates[:, DUMMY] = DELETED, KEPT
    return fates


#: FATES[base, symbol] is how a decoder remembers a site.
FATES = _fates()
