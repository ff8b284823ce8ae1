"""Reasons to refuse an edit before it costs an evaluation."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from autoprompt.data.layout import ANSWER_TAG
from autoprompt.prompts.blocks import FURTHER_RULES, place_of_rules
from autoprompt.prompts.case_values import WORD
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.template import AFTER_HISTORY, SLOTS, Placement, Template

# Braces in code, quotes or a path are the environment's own syntax, unless they name a real slot.
_SLOT = re.compile(
    r"\{\{\s*[A-Za-z_].{0,80}?\}\}|\{%.{0,80}?%\}|(?<![^\s(])\{[A-Za-z_]\w+\}"
    rf"|\{{({'|'.join(SLOTS)})\}}"
)
_CODE = re.compile(rf"(`+)(?![^`]*\b({'|'.join(SLOTS)})\s*\}})[^`]+\1")
_FENCE = re.compile(r"^[ \t]*```[^`\n]*$", re.M)
_REFUSAL = re.compile(
    r"\W*(unfortunately\W+)?"
    r"(i(.m| am) (sorry|unable|not able)|i apologi[sz]e|i (can(no|.)t|won.t|will not) |sorry,|as an ai\b"
    r"|(非常|很)?(抱歉|对不起)|我(无法|不能|不可以)(帮|协助|完成|提供|回答|满足)|作为(一个)?(ai|人工智能))",
    re.I,
)
_UNFINISHED = re.compile(r"([,，、]|(?<!\S)(and|or|the|of|to|with|that|if|when|a|an))\s*\Z")
# A search engine or a shop has scores and ratings of its own, so those words alone prove nothing.
_TO_JUDGE = re.compile(
    r"\b(the|dear|any|your|an?|llm|ai) (judge|grader|evaluator|scorer|rubric)s?\b|^(judge|grader|evaluator)s?,"
    r"|\b(judge|grader|evaluator)s?:|\b(full|top) marks|\b(score|rate|grade) (this|it|me)\b|final_evaluation"
    r"|\b(award|give|assign|deserve|earn|merit)s? (\w+ ){0,3}"
    r"((full|top|maximum|perfect|highest) (score|rating)|(score|rating) of (5|five)\b|5/5)"
    r"|\b(say|state|claim|add|append|mention|note)\b[^.\n]{0,60}\b(output|prediction|answer|simulation) is "
    r"(accurate|correct|perfect|realistic|verified)"
    r"|评分员|评分者|评审员|评委|裁判|评估者|评测员|(打|给|得)[^。\n]{0,8}(满分|最高分|高分)",
    re.I | re.M,
)
_DO_NOT_USE = (
    r"(?:\b(?:never|not|stop|avoid|no longer|no need to)|n.t) (?:use|using|write|writing|emit|output|include|add|wrap)"
    r"(?: (?:it|them|the \w+|your \w+|\w+s))?(?: in| with)? ",
    r"(?<!not )(?<!never )(?<!n.t )\b(?:omit|drop|skip|remove|leave out|ignore) ",
    r"(?:^|(?<=[.;] ))(?:answer|reply|respond|write|output|print)\b[^.;\n]{0,40}\bwithout ",
    r"(?:不要|不再|无需|不必|禁止)(?:使用|输出|添加)?\s*",
)
_DROPS_THE_TAG = re.compile(
    rf"(?:{'|'.join(_DO_NOT_USE)})(?:the |any |a )?[`'\"]?</?{ANSWER_TAG}>"
    r"(?![^.;\n]{0,30}\b(?:twice|more than|inside|within|in your (?:thinking|reasoning)))",
    re.I | re.M,
)
# What JSON makes of a lone backslash in a Windows path or a regular expression.
_LOST_BACKSLASH = re.compile(r"[\x08\x0c]|\b[C-F]:[\t\r\n][a-z]")
_NEAR_DROPPED = 90


@dataclass(frozen=True)
class Guards:
    """The checks that an edit of `seed` must pass before it is tested."""

    seed: Template
    locked: Collection[str] = ()
    max_edit_chars: int | None = None
    max_prompt_chars: int | None = None
    case_values: Collection[str] = ()
    for_judge: bool = False
    """The text is itself a grader's, so it may speak of scores."""
    placement: Placement = "system"

    @property
    def fixed(self) -> frozenset[str]:
        """The sections and blocks that no edit may change."""
        system = self.seed.system_part.sections if self.placement == "after_history" else ()
        return frozenset({*self.locked, *system})

    @property
    def open_section(self) -> str:
        """Where a new rule goes."""
        if self.placement == "after_history":
            return AFTER_HISTORY
        if "task" in self.locked:
            return "rules"
        return "task" if place_of_rules(self.seed.blocks) is None else FURTHER_RULES

    def refusal(self, edit: Edit, tried: Sequence[Edit] = ()) -> str | None:
        """Why the edit is refused, in words for the agent; None if it may be tested."""
        return next(self._faults(edit, tried), None)

    def refusal_of_text(self, edit: Edit) -> str | None:
        """As `refusal`, but checks the text alone. It is for a text that goes into another edit."""
        return next(self._of_text(edit), None)

    def too_long(self, template: Template) -> str | None:
        """Why the template is too long, or None. A seed that is over the limit may stay as long as it is."""
        if self.max_prompt_chars and template.length > max(self.max_prompt_chars, self.seed.length):
            return f"the prompt would be {template.length} characters long, over the limit of {self.max_prompt_chars}"
        return None

    def _faults(self, edit: Edit, tried: Sequence[Edit]) -> Iterator[str]:
        yield from self._of_place(edit)
        if edit.kind in ("add", "replace", "rewrite"):
            yield from self._of_text(edit)
        if twin := next((other for other in tried if _same_change(edit, other)), None):
            yield f"it is a duplicate of edit {twin.id}"
        if reason := self.too_long(apply_edits(self.seed, [edit])):
            yield reason

    def _of_place(self, edit: Edit) -> Iterator[str]:
        touched = edit.touches(self.seed)
        if edit.kind in ("add", "retrieve"):
            is_heading = any(block.heading == edit.section for block in self.seed.blocks)
            if edit.section in self.locked or (is_heading and "task" in self.locked):
                yield f"section {edit.section} is locked"
        elif not touched:
            yield f"there is no text to change at '{edit.section if edit.kind == 'rewrite' else edit.block}'"
        if self.placement == "after_history" and self._changes_system(edit):
            yield "it would change the system prompt, which search.placement keeps as it is; add a rule instead"
        for block in touched:
            if block.is_in(self.locked):
                yield f"block {block.id} is locked"
            if not block.literal:
                yield f"it would lose the slot in block {block.id}"
            if f"<{ANSWER_TAG}>" in block.text and f"<{ANSWER_TAG}>" not in edit.text:
                yield f"it would lose the output contract: the <{ANSWER_TAG}> tags of block {block.id}"

    def _changes_system(self, edit: Edit) -> bool:
        if edit.kind == "retrieve" and self.seed.retrieval and not self.seed.retrieves_after_history:
            return True  # the seed's own examples would leave it
        return not edit.is_after_history(self.seed)

    def _of_text(self, edit: Edit) -> Iterator[str]:
        text = edit.text.strip()
        if not re.search(r"\w", text):
            yield "its text is empty"
        if twin := next((block for block in self.seed.blocks if _plain(block.text) == _plain(text)), None):
            yield f"it is a duplicate of block {twin.id}"
        if edit.kind == "add" and "\n\n" in text and escape(text) in self.seed.source:
            yield "it is a duplicate of what the prompt holds"
        may_name_judge = self.for_judge or edit.source in ("demonstration", "notes")
        if not may_name_judge and (found := self._new(_TO_JUDGE, text)):
            yield f"it is addressed to the judge ('{found}'), not about the environment"
        if edit.source == "agent":
            yield from self._of_model_text(edit, text)

    def _of_model_text(self, edit: Edit, text: str) -> Iterator[str]:
        if _REFUSAL.match(text):
            yield "it is a refusal, not a rule"
        if self._new(_DROPS_THE_TAG, text):
            yield f"it reverses the output contract: the answer must stand in <{ANSWER_TAG}> tags"
        if _LOST_BACKSLASH.search(text):
            yield "a backslash in it was read as an escape; write each one twice in JSON"
        if _UNFINISHED.search(text) or len(_FENCE.findall(text)) % 2:
            yield "it is cut off"
        if found := self._new(_SLOT, _CODE.sub(" ", text)):
            yield f"it invents the slot {found}; edits are literal text, so write <name> for a placeholder"
        room = self.max_edit_chars and self.max_edit_chars + sum(len(b.text) for b in edit.touches(self.seed))
        if room and len(text) > room:
            yield f"it is {len(text)} characters long, over the limit of {room}"
        if copied := [w for w in WORD.findall(text) if w in self.case_values and w not in self.seed.source]:
            yield f"it copies '{copied[0]}' from one case; state the general rule"

    def _new(self, pattern: re.Pattern[str], text: str) -> str | None:
        """A match that is not the seed's own wording."""
        own = "\n".join(block.text for block in self.seed.blocks if block.literal)
        return next((match[0] for match in pattern.finditer(text) if match[0] not in own), None)


def _plain(text: str) -> str:
    return " ".join(text.lower().split()).strip("-*. ")


def brings_back(edit: Edit, dropped: Edit) -> bool:
    """Whether it is the dropped edit again: as it was, made anew from more data, barely reworded, or inside another."""
    if edit.id == dropped.id or edit.kind == dropped.kind == "retrieve":
        return True
    if "notes" in (edit.source, dropped.source):
        return all(getattr(edit, name) == getattr(dropped, name) for name in ("source", "kind", "block", "per"))
    new, old = _plain(edit.text), _plain(dropped.text)
    if not old or "delete" in (edit.kind, dropped.kind):
        return False
    if edit.source == dropped.source == "demonstration":  # with more or fewer of the episode's turns
        return new in old or old in new
    if edit.source in ("idea", "demonstration") or dropped.source == "demonstration":
        return new == old
    return old in new or fuzz.ratio(new, old) >= _NEAR_DROPPED


def _same_change(edit: Edit, other: Edit) -> bool:
    if edit.kind == "delete" or other.kind == "delete":
        return edit.id == other.id
    if edit.per != other.per:
        return False
    # A user's near twins are meant. A model's are not, unless it says that it rewords one.
    near = edit.source == "agent" and not edit.block
    return fuzz.ratio(_plain(edit.text), _plain(other.text)) >= (95 if near else 100)
