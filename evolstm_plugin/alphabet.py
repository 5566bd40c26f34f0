"""The paper's 86 symbols for what becomes of an ancestral base, and one for a longer insertion."""

import numpy as np

# Symbols 0 to 3 are bases. Then come a base with one inserted after it, and a base with two.
FIRST_WITH_ONE, FIRST_WITH_TWO = 4, 20
GAP, DUMMY = 84, 85  # the dummy stands where nothing is known
PAPER_SYMBOLS = 86
LONG_INSERTION = 86
SYMBOLS = 87

INDEL_CAP = 100  # no longer indel is learned or drawn

#: A site's fate, FATES[base, symbol], is all that a decoder remembers of it.
KEPT, SUBSTITUTED, DELETED, INSERTED = range(4)
FATES = np.full((4, SYMBOLS), INSERTED, np.uint8)
FATES[:, :4] = np.where(np.eye(4), KEPT, SUBSTITUTED)
FATES[:, GAP], FATES[:, DUMMY] = DELETED, KEPT
