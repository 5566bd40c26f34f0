"""Keep users' names as plain text in paths, sequence formats and spreadsheets."""

import re
from collections.abc import Collection, Sequence
from itertools import count

_LONGEST_FILE_NAME = 200  # bytes; most file systems allow 255, and suffixes are added
_UNSAFE = {False: re.compile(r"^-|[^\w-]"), True: re.compile(r"^[.-]|[^\w.-]")}
_PLAIN = re.compile(r"\w+")


def safe_names(
    names: Sequence[str],
    *,
    keep_dots: bool = False,
    for_paths: bool = False,
    reserved: Collection[str] = (),
) -> list[str]:
    """Distinct names of letters, digits, _ and -. A name that is already safe is kept.

    MAF readers end a genome's name at the first dot, so dots go unless `keep_dots`.
    Names `for_paths` are also short, and distinct in any letter case.
    """
    unsafe, fold = _UNSAFE[keep_dots], str.casefold if for_paths else str
    are_distinct = not (for_paths or reserved) and len(set(names)) == len(names)
    if are_distinct and all(names) and _PLAIN.fullmatch("".join(names)):
        return list(names)
    cleaned = [unsafe.sub("_", name) or "_" for name in names]
    if for_paths:
        cleaned = [name.encode()[:_LONGEST_FILE_NAME].decode(errors="ignore") for name in cleaned]
    taken = {fold(name) for name in reserved}
    suffixes = count(2)
    for index in sorted(range(len(names)), key=lambda index: cleaned[index] != names[index]):
        stem = cleaned[index]
        while fold(cleaned[index]) in taken:
            cleaned[index] = f"{stem}_{next(suffixes)}"
        taken.add(fold(cleaned[index]))
    return cleaned


def tsv_cell(text: str) -> str:
    """One cell that a spreadsheet shows as text. Distinct texts give distinct cells."""
    for character, escaped in (("\\", r"\\"), ("\t", r"\t"), ("\n", r"\n"), ("\r", r"\r")):
        text = text.replace(character, escaped)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", '"', "'")) else text
