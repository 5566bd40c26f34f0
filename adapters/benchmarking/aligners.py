"""How to call an aligner: the presets, and users' command templates."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tree_sim.errors import InputError, unknown

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_SHELL_WORD = re.compile(r"\|\|?|&&|;|\d?>.*|<.*")
_MODES = {("query", "target"): "pairs", ("input",): "contigs"}
_MODES |= dict.fromkeys([("seqfile",), ("genomes",)], "genomes")
_PLACEHOLDERS = ("input", "target", "query", "seqfile", "genomes", "output", "tree")
_GENOMES = "{genomes}"

Command = tuple[str, ...]


@dataclass(frozen=True)
class Aligner:
    """Commands that run in turn in an empty folder, and the file that then holds the alignment.

    Without a file, the last command's standard output is the alignment. With `replicates`, a slow
    aligner runs on only the first so many. `version` is a command whose output tells its versions
    apart.
    """

    name: str
    commands: tuple[Command, ...]
    result: str | None = None
    replicates: int | None = None
    version: Command | None = None

    def __post_init__(self) -> None:
        for word in self._words:
            if _SHELL_WORD.fullmatch(word):
                raise InputError(
                    f"commands run without a shell, so {word!r} would not work. Standard output "
                    "is the alignment unless the command has {output}; for more, write a script"
                )
        for name in sorted(self._placeholders - set(_PLACEHOLDERS)):
            raise unknown("placeholder", name, _PLACEHOLDERS)
        if self._inputs not in _MODES:
            raise InputError(
                "a command needs {input}, or {target} and {query}, or {genomes}, or {seqfile}"
            )
        if any(_GENOMES in word != _GENOMES for word in self._words):
            raise InputError("{genomes} becomes several words, so it must stand alone")

    @property
    def _inputs(self) -> tuple[str, ...]:
        return tuple(sorted(self._placeholders - {"output", "tree"}))

    @property
    def _words(self) -> list[str]:
        return [word for command in self.commands for word in command] + [self.result or ""]

    @property
    def _placeholders(self) -> set[str]:
        return {name for word in self._words for name in _PLACEHOLDER.findall(word)}

    @property
    def mode(self) -> str:
        """Whether it is called for each of the `pairs` or `contigs`, or once for all `genomes`."""
        return _MODES[self._inputs]

    def filled(
        self, paths: Mapping[str, str], genomes: Sequence[str]
    ) -> tuple[list[list[str]], str | None]:
        """The commands and the result's file, with each placeholder replaced."""

        def fill(word: str) -> str:
            return _PLACEHOLDER.sub(lambda match: paths[match[1]], word)

        result = self.result or ("{output}" if "output" in self._placeholders else None)
        commands = [
            [each for word in command for each in (genomes if word == _GENOMES else [fill(word)])]
            for command in self.commands
        ]
        return commands, result and fill(result)


def _preset(name: str, *commands: str, result: str | None = None) -> tuple[str, Aligner]:
    return name, Aligner(name, tuple(tuple(shlex.split(command)) for command in commands), result)


#: Each program's own defaults for DNA, on one thread. LASTZ is told to score R or Y as it does N.
PRESETS = dict(
    [
        _preset("mafft", "mafft --auto --nuc --quiet {input}"),
        _preset("muscle", "muscle -align {input} -output {output} -threads 1"),
        _preset("kalign", "kalign -i {input} -o {output} --format fasta --nthreads 1"),
        _preset("clustalo", "clustalo -i {input} -o {output} --seqtype DNA --threads 1"),
        _preset("prank", "prank -d={input} -o={output} -DNA -once", result="{output}.best.fas"),
        _preset("minimap2", "minimap2 -c -t 1 {target} {query}"),
        _preset("lastz", "lastz {target}[multiple] {query} --format=maf --ambiguous=iupac,100"),
        _preset("last", "lastdb index {target}", "lastal --split index {query}"),
        *(
            _preset(f"minimap2-asm{n}", f"minimap2 -c -x asm{n} -t 1 {{target}} {{query}}")
            for n in (5, 10, 20)
        ),
        _preset("nucmer", "nucmer -p out {target} {query}", result="out.delta"),
        _preset("nucmer-1to1", "nucmer -p out {target} {query}", "delta-filter -1 out.delta"),
        _preset("progressivemauve", "progressiveMauve --output={output} {genomes}"),
    ]
)
