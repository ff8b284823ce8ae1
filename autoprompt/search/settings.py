"""The `search` section."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, NonNegativeInt, PositiveInt, Tag

from autoprompt.config import Section, listed
from autoprompt.functions.code import function_in_file
from autoprompt.functions.function import Function, is_function, taking
from autoprompt.prompts.template import Placement
from autoprompt.scoring.settings import Objective

Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]
Proposer = Annotated[
    Annotated[str, AfterValidator(function_in_file), Tag("in a file")]
    | Annotated[Function, taking("briefing"), Tag("from Python")],
    Discriminator(lambda value: "in a file" if isinstance(value, str) and not is_function(value) else "from Python"),
]


class Idea(Section):
    text: str
    """The rule."""
    when: Texts = ()
    """It is expected to matter where the action holds one of these texts. They guide measurement, and are not sent."""


def _idea_form(value: Any) -> str:
    # YAML also makes a mapping of an unquoted rule with a colon, and that needs the error for text.
    has_keys = isinstance(value, dict) and ("text" in value or "when" in value)
    return "with keys" if has_keys or isinstance(value, Idea) else "as text"


TextOrIdea = Annotated[Annotated[str, Tag("as text")] | Annotated[Idea, Tag("with keys")], Discriminator(_idea_form)]


class Demonstrations(Section):
    fixed: NonNegativeInt = 2
    """Example turns from `train` to try, each as an edit of its own."""
    retrieved: NonNegativeInt = 3
    """Try an edit that shows this many similar turns from `train`. 0 leaves it out. A task tries it only if
    you set this key, since such a prompt is no plain text."""
    per: Literal["trajectory", "turn"] = "trajectory"
    """Retrieve once for a trajectory, which keeps the prefix cache, or again for each turn."""


class Search(Section):
    rounds: NonNegativeInt = 10
    """Times that the agent is asked, at most."""
    objective: Objective | None = None
    """Search on a cheaper signal than the verdict's. The judge still writes the critiques."""
    ideas: Annotated[tuple[TextOrIdea, ...], BeforeValidator(listed)] = ()
    """Your own rules, tested like any edit. Each is a text, or `{text, when}`."""
    placement: Placement = "system"
    """Where edits go. `after_history` puts them at the end of the last user message, so that all candidates share
    the system prompt and the history in a prefix cache. The seed's system prompt is then never edited."""
    proposer: Proposer | None = None
    """Your own `propose(briefing)`, in place of the agent: `FILE.py:FUNCTION`, or from Python the function."""
    notes: bool = True
    """Learn from `train` without a failure: real examples and the agent's notes for each kind of action, and
    demonstrations. With `false`, only the demonstrations that you ask for are tried."""
    notes_chars: Annotated[int, Field(ge=500)] = 6000
    """The most that the examples add to one request, and likewise the agent's notes."""
    plain_text: bool = False
    """Keep to prompts that export as plain text, so try no retrieval, and only notes that every request gets."""
    styles: Texts = ()
    """Built-in style names or free text. The agent drafts and tunes one template for each."""
    demonstrations: Demonstrations = Demonstrations()
    """Which demonstrations are tried as edits."""
    locked: Texts = ()
    """Sections or block ids that no edit may touch."""
    ablate: bool = False
    """Also test each of the seed's own rules for removal."""
    max_turns: PositiveInt = 5
    """Turns used of each trajectory: the first, the last and some between."""
    max_edit_chars: PositiveInt = 1500
    """The longest text that one of the agent's edits may hold."""
    max_prompt_chars: PositiveInt | None = None
    """No edit may make the template longer than this."""
    context_chars: PositiveInt = 60_000
    """How much the agent reads at once. Lower it for an optimizer model with a short context."""

    @property
    def searched_styles(self) -> list[str | None]:
        """One for each search of a domain: the distinct styles, or else None."""
        return [*dict.fromkeys(self.styles)] or [None]


def with_implied_keys(search: Any, *, is_task: bool) -> Any:
    """The section as it was given, and the demonstrations that other keys turn off, so that a run records them."""
    keys = _as_given(search)
    if not isinstance(keys, dict) or not isinstance(given := _as_given(keys.get("demonstrations")), dict):
        return search
    implied = {"retrieved": 0} if is_task else {}
    if keys.get("notes") is not None and not keys["notes"]:
        implied = {"fixed": 0, "retrieved": 0}
    return keys | {"demonstrations": implied | given} if implied else search


def _as_given(section: Any) -> Any:
    if isinstance(section, Section):
        return {name: getattr(section, name) for name in section.model_fields_set}
    return {} if section is None else section
