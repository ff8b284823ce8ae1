"""A rubric as blocks, so that the edits, guards and agent of a prompt's search apply to it."""

from collections.abc import Sequence

from autoprompt.data.trajectory import Trajectory
from autoprompt.prompts.guards import Guards, case_values
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.template import Block, Template
from autoprompt.scoring.rubric import Rubric
from autoprompt.search.settings import Search

_FIXED = "rubric"
_RULES = "task"  # where the agent and `search.ideas` put a new rule


def rubric_guards(rubric: Rubric, search: Search, train: Sequence[Trajectory]) -> Guards:
    """Their seed has a block `guidance.N` for each rule. The rest of the rubric is there for the agent to read."""
    about = {**rubric.descriptions, **{f"{name} content": rule for name, rule in rubric.content_types.items()}}
    fixed = Block(_FIXED, _FIXED, escape("\n".join(f"{name}: {text}" for name, text in about.items())))
    rules = [Block(f"guidance.{n}", _RULES, escape(rule)) for n, rule in enumerate(rubric.guidance, 1)]
    locked = [_FIXED, *(rule.id for rule in rules if rule.id in search.locked or "guidance" in search.locked)]
    limits = search.max_edit_chars, search.max_prompt_chars
    return Guards(Template((fixed, *rules)), tuple(locked), *limits, case_values(train), for_judge=True)


def with_template(rubric: Rubric, template: Template) -> Rubric:
    return rubric.with_guidance(block.text for block in template.blocks if block.section != _FIXED)
