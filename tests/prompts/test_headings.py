"""Markdown headings as the sections of a prompt that marks none."""

import json
from pathlib import Path

import pytest

import autoprompt
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.parsing import load_template, parse_template
from tests.support.world import proposal, trajectories

PROMPT = """# Role

You are a tool server.

## Error handling

Name the bad argument.

```
# not a heading
```

---

# Tools

These are the tools:

{tool_definitions}

# Demonstrations

{demonstrations}"""
OFFICIAL = Path(__file__).parents[3] / "shared" / "data" / "agentworld-prompts" / "prompts"


def edited(text, *edits):
    template = apply_edits(parse_template(text, jinja=False), edits)
    values = {"tool_definitions": "TOOLS", "demonstrations": "DEMOS"}
    assert parse_template(template.source).render(values) == template.render(values)
    return template.render(values)


def rule(text, prompt=PROMPT):
    return Edit("add", text, section=Guards(parse_template(prompt, jinja=False)).open_section)


def test_each_heading_names_a_section_and_ids_stay():
    template = parse_template(PROMPT, jinja=False)
    assert template.sections == ("task", "role", "error-handling", "tools", "demonstrations-2")
    assert [block.id for block in template.blocks] == [f"task.{n}" for n in range(1, 12)]
    assert parse_template(template.source).sections == template.sections
    assert "Name the bad" not in template.without("error-handling").source


def test_rules_get_a_section_before_the_first_slot():
    assert "---\n\n# Further rules\n\nOne.\n\nTwo.\n\n# Tools" in edited(PROMPT, rule("One."), rule("Two."))


def test_with_no_headings_a_rule_still_comes_before_the_slots():
    prompt = "You are a server.\n\nExamples:\n\n{demonstrations}"
    assert (
        edited(prompt, rule("One.", prompt), rule("Two.", prompt))
        == "You are a server.\n\nOne.\n\nTwo.\n\nExamples:\n\nDEMOS"
    )


def test_a_rule_for_a_section_ends_it_above_the_line():
    assert "```\n\nOne.\n\n---\n\n# Tools" in edited(PROMPT, Edit("add", "One.", section="error-handling"))


def test_a_whole_rewrite_keeps_each_slot_with_its_section():
    text = edited(PROMPT, Edit("rewrite", "Be a server.", section="all"), rule("One."))
    assert text.startswith("Be a server.\n\n# Further rules\n\nOne.\n\n# Tools\n\nThese are the tools:\n\nTOOLS")


@pytest.mark.parametrize("locked", ["error-handling", "task"])
def test_a_heading_can_be_locked(locked):
    guards = Guards(parse_template(PROMPT, jinja=False), (locked,))
    for edit in (Edit("add", "One.", section="error-handling"), Edit("rewrite", "One.", section="all")):
        assert "locked" in guards.refusal(edit)
    assert (guards.refusal(Edit("rewrite", "One.", section="role")) is None) == (locked != "task")


@pytest.mark.skipif(not OFFICIAL.is_dir(), reason="the official prompts are not here")
@pytest.mark.parametrize("domain", ["mcp", "swe"])
def test_a_rule_for_an_official_prompt_lands_before_its_slots(domain):
    seed = load_template(OFFICIAL / domain / "system_prompt.txt")
    source = apply_edits(seed, [Edit("add", "A NEW RULE.", section=Guards(seed).open_section)]).source
    assert len(seed.sections) > 15
    assert source.index("A NEW RULE.") < source.index("{{ tool_definitions }}")


@pytest.mark.slow
def test_a_rewritten_section_wins_whole_and_then_loses_its_harmful_part(tmp_path):
    parts = ["Mind the capitals.", "Mind the counts.", "Mind the doubles.", "Always apologise."]
    asked = []

    def world(messages):
        return str(
            20
            + sum(20 * (part in messages[0]["content"]) for part in parts[:3])
            - 15 * (parts[3] in messages[0]["content"])
        )

    def optimizer(messages):
        asked.append(messages[-1]["content"])
        return proposal("\n".join(f"- {part}" for part in parts), kind="rewrite", target="`error-handling`")

    optimizer.autoprompt_version = "one"
    keys = {
        "data": trajectories(),
        "prompt": PROMPT,
        "metric": lambda sample, prediction: float(prediction) / 100,
        "models": {"world": world, "optimizer": optimizer},
        "search": {"notes": False, "rounds": 1, "locked": ["role"]},
        "budget": {"evaluations": 400},
        "tracking": {"mlflow": False},
    }
    result = autoprompt.optimize(keys, tmp_path)
    tuned = result.domains["terminal"]
    assert tuned.score == 80
    assert "## Error handling\n\n- Mind the capitals.\n- Mind the counts.\n- Mind the doubles.\n\n---" in tuned.prompt
    targets = asked[0].partition("## targets ## ]]")[2].partition("[[ ##")[0]
    assert "`error-handling` (task.3 to task.5)" in targets
    assert "role" not in targets and "`all`" not in targets and "---" not in asked[0]
    assert json.loads(autoprompt.optimize(keys, tmp_path, replay=True).model_dump_json()) == json.loads(
        result.model_dump_json()
    )
