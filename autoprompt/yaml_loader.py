"""YAML as users' files are read: no key twice, no dates, and no more nesting or aliasing than anyone means."""

from typing import Any

import yaml

MOST_DEPTH = 50
MOST_VALUES = 100_000
MOST_CHARS = 10_000_000
"""These two count an alias as all that it stands for."""


class YamlLimitError(yaml.MarkedYAMLError):
    """Valid YAML that is past a limit."""


class Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARS:
            raise YamlLimitError(problem=f"it has over {MOST_CHARS:,} characters")
        super().__init__(text)
        self._depth = self._values = self._chars = 0
        self._sizes: dict[int, tuple[int, int, int]] = {}
        """By finished node, its values, characters and height."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        mark, before = event.start_mark, (self._values, self._chars)
        self._depth += 1
        self._check(mark, 0)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            if id(node) not in self._sizes:
                raise YamlLimitError(problem=f"*{event.anchor} is inside itself", problem_mark=mark)
            values, chars, height = self._sizes[id(node)]
            self._values, self._chars = self._values + values, self._chars + chars
        else:
            self._values += 1
            self._chars += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
            height = 1 + max((self._sizes[id(child)][2] for child in _children(node)), default=0)
            self._sizes[id(node)] = self._values - before[0], self._chars - before[1], height
        self._check(mark, height)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would silently keep the last of two equal keys.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def _check(self, mark: Any, height: int) -> None:
        if self._depth + height > MOST_DEPTH:
            raise YamlLimitError(problem=f"it is nested over {MOST_DEPTH} deep", problem_mark=mark)
        if self._values > MOST_VALUES or self._chars > MOST_CHARS:
            limit = f"{MOST_VALUES:,} values" if self._values > MOST_VALUES else f"{MOST_CHARS:,} characters"
            raise YamlLimitError(problem=f"with its aliases written out, it has over {limit}", problem_mark=mark)


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [part for pair in node.value for part in pair]
    return node.value if isinstance(node, yaml.SequenceNode) else []


# No key takes a date, so one stays as it was typed.
Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
