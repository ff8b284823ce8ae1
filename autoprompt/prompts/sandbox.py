"""Jinja2's sandbox, with limits on the work that one template may do."""

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateRuntimeError, TemplateSyntaxError, nodes, pass_context
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

MOST_DEPTH = 60
MOST_STEPS = 200_000
"""Turns of loops and calls, in one rendering."""
MOST_CHARS = 100_000_000
"""Of all that one rendering builds, with a list's items counted as characters."""
MOST_PADDING = 10_000
_PADDING = {"center", "indent", "batch", "slice", "ljust", "rjust", "zfill", "expandtabs", "generate_lorem_ipsum"}
_MULTIPLYING = ("join", "replace")
_MOST_BITS = 4096


class TemplateLimitError(TemplateRuntimeError):
    """A rendering went past one of the limits."""


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self) -> None:
        super().__init__(
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,  # it would do the work while compiling
        )
        self.filters |= {name: _refusing_padding(self.filters[name]) for name in _PADDING & self.filters.keys()}
        self.filters |= {name: _refusing_products(self.filters[name]) for name in _MULTIPLYING}
        self.filters |= {"_each_step": _each_step, "_built": _built, "_nested": _nested}

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        _step(context)
        if getattr(function, "__name__", None) in _PADDING:
            _check_padding(arguments, keywords)
        if getattr(function, "__name__", None) in _MULTIPLYING:
            _check_product((getattr(function, "__self__", None), *arguments))
        if isinstance(function, LoopContext) and arguments:  # a recursive loop
            arguments = (_each_step(context, arguments[0]), *arguments[1:])
        return super().call(context, function, *arguments, **keywords)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > _MOST_BITS:
                raise TemplateLimitError("it computes a number of over 1,000 digits")
        for value, times in ((left, right), (right, left)):
            if isinstance(value, str | list | tuple) and isinstance(times, int):
                _spend(context, len(value) * max(times, 0))
        return super().call_binop(context, operator, left, right)

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        try:
            tree = super()._parse(source, name, filename)
        except RecursionError:
            raise _too_deep(1) from None
        level: list[nodes.Node] = [tree]
        for _ in range(MOST_DEPTH):
            level = [child for node in level for child in node.iter_child_nodes()]
        if level:
            raise _too_deep(level[0].lineno or 1)
        return tree

    def _generate(
        self, source: nodes.Template, name: str | None, filename: str | None, defer_init: bool = False
    ) -> str:
        counting = _Counting().visit(source)
        counting.set_environment(self)
        return super()._generate(counting, name, filename, defer_init)

    def _compile(self, source: str, filename: str) -> Any:
        try:
            return super()._compile(source, filename)
        except (SyntaxError, RecursionError):  # Python takes 20 loops inside each other
            raise TemplateSyntaxError("its loops and blocks are nested too deeply.", 1) from None


class _Counting(NodeTransformer):
    """Passes each loop, and each value that may be large, through a filter that counts it."""

    def generic_visit(self, node: nodes.Node, *arguments: Any, **keywords: Any) -> nodes.Node:
        if isinstance(node, nodes.CallBlock | nodes.FilterBlock | nodes.AssignBlock):
            node.body = [self.visit(part) for part in node.body]  # their call or filter must stay what it is
            return node
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, "_each_step")
        elif isinstance(node, nodes.Output):
            node.nodes = [_filtered(part, "_built") for part in node.nodes]
        elif isinstance(node, nodes.Concat | nodes.Add | nodes.Mod | nodes.Filter | nodes.Call):
            return _filtered(node, "_built")
        elif isinstance(node, nodes.List | nodes.Dict | nodes.Tuple) and getattr(node, "ctx", "load") == "load":
            return _filtered(node, "_nested")
        return node


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    if isinstance(node, nodes.Filter) and node.name == name:
        return node
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


@pass_context
def _each_step(context: Context, items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        _step(context)
        yield item


@pass_context
def _built(context: Context, value: Any) -> Any:
    if isinstance(value, str | list | tuple | range):
        _spend(context, len(value))
    return value


@pass_context
def _nested(context: Context, value: Any) -> Any:
    """A list that holds another twice is small until it is written out, so each list inside counts as a step."""
    waiting = [value]
    while waiting:
        _step(context)
        holder = waiting.pop()
        items = holder.values() if isinstance(holder, dict) else holder
        waiting += (item for item in items if isinstance(item, list | tuple | dict))
    return value


def _step(context: Context) -> None:
    counts = vars(context.eval_ctx)  # the one object that all parts of a rendering share
    counts["steps"] = counts.get("steps", 0) + 1
    if counts["steps"] > MOST_STEPS:
        raise TemplateLimitError(f"its loops and calls take over {MOST_STEPS:,} steps")


def _spend(context: Context, characters: int) -> None:
    counts = vars(context.eval_ctx)
    counts["characters"] = counts.get("characters", 0) + characters
    if counts["characters"] > MOST_CHARS:
        raise TemplateLimitError(f"it builds over {MOST_CHARS:,} characters")


def _refusing_padding(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        _check_padding(arguments[1:], keywords)
        return function(*arguments, **keywords)

    return checked


def _refusing_products(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        _check_product((*arguments, *keywords.values()))
        return function(*arguments, **keywords)

    return checked


def _check_product(arguments: Iterable[Any]) -> None:
    """What is joined or replaced can grow to the product of the two longest arguments."""
    sizes = sorted(len(value) for value in arguments if isinstance(value, str | list | tuple | range))
    if len(sizes) > 1 and sizes[-1] * sizes[-2] > 20 * MOST_CHARS:
        raise TemplateLimitError(f"it could build over {MOST_CHARS:,} characters")


def _check_padding(arguments: Iterable[Any], keywords: dict[str, Any]) -> None:
    if any(isinstance(value, int) and value > MOST_PADDING for value in (*arguments, *keywords.values())):
        raise TemplateLimitError(f"it pads or splits to a size of over {MOST_PADDING:,}")


def _too_deep(line: int) -> TemplateSyntaxError:
    return TemplateSyntaxError(f"it is nested over {MOST_DEPTH} deep.", line)
