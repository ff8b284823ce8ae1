"""A template is an ordered list of blocks, so that an edit can name the one that it changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from autoprompt.errors import InputError
from autoprompt.files import digest
from autoprompt.prompts.jinja import compiled, is_literal, names_in, unescape

SLOTS = ("tool_definitions", "initial_state", "demonstrations", "instruction")
"""The texts that vary by trajectory."""
VARYING = frozenset({*SLOTS, "tools_inferred"})
Layout = Literal["agentworld", "plain", "task"]


@dataclass(frozen=True)
class Block:
    id: str
    section: str
    source: str
    """Jinja2, without its closing line breaks."""
    gap: str = "\n\n"

    @property
    def literal(self) -> bool:
        """Plain text. The others hold slots or logic, which an edit would lose."""
        return is_literal(self.source)

    @property
    def text(self) -> str:
        return unescape(self.source)


@dataclass(frozen=True)
class Retrieval:
    count: int
    per: Literal["trajectory", "turn"] = "trajectory"


@dataclass(frozen=True)
class Template:
    blocks: tuple[Block, ...] = ()
    plain_turns: bool = False
    """Send each action and observation bare, not in AgentWorld's layout."""
    retrieval: Retrieval | None = None
    origin: Annotated[str, PlainSerializer(lambda path: Path(path).name)] = field(default="template", compare=False)
    """Where it came from, for error messages. A run stores only the file's name."""
    is_task: bool = False
    """An ordinary prompt: its turns are plain, nothing is added to them, and the whole reply is the output."""

    @property
    def layout(self) -> Layout:
        return "task" if self.is_task else "plain" if self.plain_turns else "agentworld"

    @cached_property
    def source(self) -> str:
        """The whole template as one Jinja2 file, which loads back as the same prompt."""
        parts = [f"{{# turns: {self.layout} #}}\n"] if self.plain_turns else []
        if self.retrieval:
            parts.append(f"{{# retrieve: {self.retrieval.count} per {self.retrieval.per} #}}\n")
        for section, blocks in groupby(self.blocks, lambda block: block.section):
            parts += [f"{{# section: {section} #}}\n", *(block.source + block.gap for block in blocks)]
        return "".join(parts)

    @cached_property
    def names(self) -> frozenset[str]:
        """The slots and variables that it reads."""
        source, texts = self._skeleton
        return names_in(source) - texts.keys()

    @cached_property
    def _skeleton(self) -> tuple[str, dict[str, str]]:
        """Its source with each stretch of plain text as a variable, and those texts.

        Candidates differ in plain text alone, so they share one compiled template. White space stays in the source,
        where the tags around it can still trim it.
        """
        parts: list[str] = []
        texts: dict[str, str] = {}
        for _, section in groupby(self.blocks, lambda block: block.section):
            parts.append("{# section #}\n")
            for is_plain, blocks in groupby(section, lambda block: block.literal):
                source = "".join(block.source + block.gap for block in blocks)
                if is_plain and (core := source.strip()) and "\r" not in core:
                    name = f"_text_{len(texts)}"
                    texts[name], source = unescape(core), source.replace(core, f"{{{{ {name} }}}}", 1)
                parts.append(source)
        return "".join(parts), texts

    @cached_property
    def hash(self) -> str:
        return digest(self.source)

    @property
    def length(self) -> int:
        """In characters, with the slots unfilled."""
        return sum(len(block.text) + len(block.gap) for block in self.blocks)

    @property
    def sections(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(block.section for block in self.blocks))

    def without(self, *sections: str) -> "Template":
        return replace(self, blocks=tuple(block for block in self.blocks if block.section not in sections))

    def render(self, values: Mapping[str, Any]) -> str:
        source, texts = self._skeleton
        try:
            return compiled(source).render({**values, **texts})
        except Exception as error:  # a user's expression can raise anything
            known = ", ".join(sorted(values))
            raise InputError(
                f"{self.origin}: {error}. A template can use {known}, and what the experiment sets under `variables`."
            ) from None
