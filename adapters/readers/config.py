"""Read YAML with every scalar left as text, since YAML would misread `no`, `010` and `1e-3`."""

from pathlib import Path
from typing import Any

import yaml

from tree_sim.errors import InputError

from .files import read_text


class Section(dict[str, Any]):
    """A mapping that remembers the line of each key."""

    lines: dict[str, int]


class _Loader(yaml.BaseLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            is_null = not node.style and node.value.lower() in ("", "~", "null")
            return None if is_null else node.value
        return super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        section = Section()
        section.lines = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in section:
                problem = "a key must be a word that is given only once"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            section[key.value] = self.construct_object(value, deep)
            section.lines[key.value] = key.start_mark.line + 1
        return section


def read_config(path: Path) -> Section:
    text = read_text(path)
    try:
        content = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = " ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{path}, line {line}: not valid YAML: {problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(content, Section):
        raise InputError(f"{path}: not a config file, which would hold `key: value` lines")
    return content
