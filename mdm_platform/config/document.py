"""Reads YAML into plain values, and remembers where each was written."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from mdm_platform.config.base import Place
from mdm_platform.errors import InputError

MAX_VALUES = 100_000
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]\d+)?")


@dataclass
class Document:
    path: Path
    text: str
    _keys: dict[Place, Node] = field(default_factory=dict)
    _values: dict[Place, Node] = field(default_factory=dict)
    _count: int = 0

    def parse(self) -> Any:
        try:
            root = YAML(typ="safe", pure=True).compose(self.text)
            return {} if root is None else self._convert(root, ())
        except MarkedYAMLError as error:
            began = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
            advice = "Check the indentation (spaces, not tabs), and put quotes around text with : # * or brackets."
            raise InputError(f"{self._at(error.problem_mark)} {error.problem}{began}. {advice}") from None
        except YAMLError:
            raise InputError(f"{self.path} holds a control character. Remove it.") from None
        except RecursionError:
            raise InputError(f"{self.path} is nested too deeply, or has an alias that contains itself.") from None

    def describe(self, place: Place, message: str, *, is_key: bool) -> str:
        """The message, after the file, line, column and name of the setting.

        Steps that were not written, such as those that a shorthand stands for, are passed over.
        """
        found: Place = ()
        for step in place:
            if (*found, step) in self._values:
                found = (*found, step)
        node = self._values.get(found)
        if is_key or not isinstance(node, ScalarNode) or not node.value:
            node = self._keys.get(found, node)
        setting = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in found).lstrip(".")
        where = self._at(node.start_mark) if node else f"{self.path}:"
        return f"{where} {setting}: {message}" if setting else f"{where} {message}"

    def _convert(self, node: Node, place: Place) -> Any:
        self._count += 1
        if self._count > MAX_VALUES:
            raise InputError(f"{self.path} holds more than {MAX_VALUES:,} values, counting each use of an alias.")
        self._values[place] = node
        if isinstance(node, SequenceNode):
            return [self._convert(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            mapping = {}
            for word, (key, value) in self._entries(node).items():
                self._keys[*place, word] = key
                mapping[word] = self._convert(value, (*place, word))
            return mapping
        return _scalar(node)

    def _entries(self, node: Node) -> dict[str, tuple[Node, Node]]:
        if not isinstance(node, MappingNode):
            raise InputError(f"{self._at(node.start_mark)} only settings can be merged with <<.")
        inherited: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise InputError(f"{self._at(key.start_mark)} a key must be text. Put quotes around it.")
            if str(key.tag).endswith(":merge"):
                for parent in value.value if isinstance(value, SequenceNode) else [value]:
                    inherited = self._entries(parent) | inherited
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise InputError(f"{self._at(key.start_mark)} '{key.value}' is already set on line {first}. Keep one.")
            else:
                own[key.value] = key, value
        return inherited | own

    def _at(self, mark: Any) -> str:
        return f"{self.path}:{mark.line + 1}:{mark.column + 1}:"


def _scalar(node: Node) -> Any:
    """Text stays as written unless it is plainly something else: NO, 007 and 1900-01-01 are all text."""
    kind, written = str(node.tag).rpartition(":")[2], node.value
    if kind == "null":
        return None
    if kind == "bool" and written.lower() in ("true", "false"):
        return written.lower() == "true"
    if kind in ("int", "float") and _NUMBER.fullmatch(written):
        return int(written) if written.lstrip("-").isdigit() else float(written)
    return written
