"""Manifests as YAML text, read within limits and without YAML's surprises."""

import re
from pathlib import Path
from typing import Any

import yaml

from dyadecode.runtime.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 50_000

_TEXT = "tag:yaml.org,2002:str"
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_KEYS_OF_TEXT = {
    *("name", "version", "root", "bids", "where", "adjust", "exclude"),
    *("columns", "constants", "milliseconds", "labels"),
}
# YAML 1.1 reads 010 as 8, 1:30 as 90, 1_2 as 12, and 2024-01-05 as a date.
_MISREAD_NUMBER = re.compile(r"[-+]?(0\d+|\d+[:_].*)|\d{4}-\d.*", re.DOTALL)


class _Loader(yaml.SafeLoader):
    """Counts values and depth as it reads, with each alias counted as what it stands for."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias = self.check_event(yaml.AliasEvent)
        self._count(self._depth + 1)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return self._expand(node, self._depth) if is_alias else node

    def _expand(self, node: Any, depth: int) -> Any:
        self._count(depth + 1)
        if node.end_mark is None:
            raise self._fault("an alias refers to itself")
        value = node.value
        if isinstance(node, yaml.SequenceNode):
            value = [self._expand(item, depth + 1) for item in value]
        elif isinstance(node, yaml.MappingNode):
            value = [tuple(self._expand(part, depth + 1) for part in pair) for pair in value]
        return type(node)(node.tag, value, node.start_mark, node.end_mark)

    def _count(self, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH:
            raise self._fault(f"it is nested more than {MAX_DEPTH} levels deep")
        if self._values > MAX_VALUES:
            raise self._fault(
                f"it holds more than {MAX_VALUES:,} values, counting what its aliases stand for"
            )

    def _fault(self, problem: str) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())


def read_manifest(path: Path) -> dict[str, Any]:
    """Return a manifest's content, not yet validated. Keys left empty take their defaults."""
    with path.open("rb") as stream:
        text = stream.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than a manifest's limit of {MAX_BYTES:,} bytes. "
            "Recordings and trials belong in tables."
        )
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path} should hold keys and values, such as 'trials: trials.csv'.")
        _settle_types(root, as_text=False)
        content = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}{_hint(error)}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return {key: value for key, value in content.items() if value is not None}


def _hint(error: yaml.MarkedYAMLError) -> str:
    if "\\t" in str(error.problem):
        return ". Indent with spaces, not tabs"
    if re.search("an alias$|undefined alias|double-quoted", f"{error.problem} {error.context}"):
        return ". Put patterns and Windows paths in single quotes, as in '*_L'"
    return ""


def _settle_types(node: Any, *, as_text: bool) -> None:
    """Keep keys and ids as typed, and refuse a key that would silently replace another."""
    if isinstance(node, yaml.ScalarNode):
        if node.tag != _NULL and (as_text or _MISREAD_NUMBER.fullmatch(node.value)):
            node.tag = _TEXT
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _settle_types(item, as_text=as_text)
    else:
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(None, None, "a key must be plain text", key.start_mark)
            if key.value in seen:
                problem = f"the key {key.value!r} is given twice. Keep one"
                raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
            seen.add(key.value)
            key.tag = _MERGE if key.tag == _MERGE else _TEXT
            _settle_types(value, as_text=as_text or key.value in _KEYS_OF_TEXT)


class _Dumper(yaml.SafeDumper):
    pass


def _represent_list(dumper: _Dumper, items: list[Any]) -> Any:
    on_one_line = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=on_one_line)


_Dumper.add_representer(list, _represent_list)
_Dumper.add_multi_representer(Path, lambda dumper, path: dumper.represent_str(str(path)))


def dump_manifest(content: dict[str, Any]) -> str:
    """Return manifest content as YAML, in the order given."""
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
