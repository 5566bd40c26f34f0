import re

from hypothesis import given
from hypothesis import strategies as st

from evolstm_adapters.writers.names import safe_names, tsv_cell

names = st.lists(st.text("aA_2./ -$", max_size=3), unique=True, max_size=30)


@given(names)
def test_safe_names_are_distinct_and_keep_what_was_safe(given_names):
    safe = safe_names(given_names)
    assert len(set(safe)) == len(given_names)
    for old, new in zip(given_names, safe, strict=True):
        assert re.fullmatch(r"\w[\w-]*", new)
        assert (old == new) == bool(re.fullmatch(r"\w[\w-]*", old))


@given(names)
def test_names_for_paths_are_distinct_in_any_case(given_names):
    safe = safe_names(given_names, keep_dots=True, for_paths=True, reserved=["a"])
    assert len({name.lower() for name in safe} - {"a"}) == len(given_names)
    assert not any("/" in name or name.startswith(".") for name in safe)


@given(st.lists(st.text("=+-@'\" \t\n\\t1", max_size=3), unique=True, max_size=30))
def test_cells_are_distinct_and_never_formulas(texts):
    cells = [tsv_cell(text) for text in texts]
    assert len(set(cells)) == len(texts)
    assert not any(re.search(r'^\s*[=+@"-]|[\t\n]', cell) for cell in cells)
