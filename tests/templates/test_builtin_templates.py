import re
from itertools import combinations

import pytest
import yaml

from autoprompt.files import BUILTIN
from autoprompt.prompts.parsing import load_template
from autoprompt.prompts.template import SLOTS

NAMES = ("mcp", "search", "terminal", "swe", "android", "web", "os", "custom")
HEADINGS = dict(
    zip(SLOTS, ("## Tool definitions", "# Initial state", "# Demonstrations", "# Simulation instruction"), strict=True)
)
EVERY_FILLING = [filled for size in range(len(SLOTS) + 1) for filled in combinations(SLOTS, size)]


@pytest.fixture(params=NAMES, scope="module")
def template(request):
    return load_template(request.param)


def render(template, filled=(), inferred=False):
    values = {slot: f"<{slot} {{{{ 7 * 7 }}}}>" if slot in filled else "" for slot in SLOTS}
    return template.render({**values, "domain": "any", "tools_inferred": inferred})


def test_the_five_parts_come_in_order(template):
    assert template.sections == ("task", "actions", "state", "demonstrations", "instruction")


def test_a_part_shows_its_text_untouched_or_leaves_no_trace(template):
    for filled in EVERY_FILLING:
        text = render(template, filled)
        for slot, heading in HEADINGS.items():
            assert text.count(f"\n\n{heading}\n\n") == (slot in filled)
            assert text.count(f"\n\n<{slot} {{{{ 7 * 7 }}}}>\n") == (slot in filled)
        assert "\n\n\n" not in text
        assert not re.search(r"\{%|\{#", text)


def test_every_rule_comes_before_what_varies_by_trajectory(template):
    assert render(template, SLOTS).startswith(render(template))


def test_only_inferred_tools_are_marked(template):
    assert "were inferred" in render(template, ["tool_definitions"], inferred=True)
    assert "were inferred" not in render(template, ["tool_definitions"])
    assert render(template, inferred=True) == render(template)


def test_the_output_contract_is_stated(template):
    text = render(template)
    assert "between <predicted_observation> and </predicted_observation>" in text
    assert "<predicted_observation></predicted_observation>" in text


def test_each_rule_can_be_edited_alone(template):
    bullets = [line for line in render(template).split("\n") if line.startswith("- ")]
    assert len(set(bullets)) == len(bullets) > 5
    assert set(bullets) <= {block.text for block in template.blocks if block.literal}


def test_no_rule_is_about_frequency(template):
    assert not re.findall(r"\b(?:usually|often|rarely|typically|mostly|seldom|sometimes)\b", render(template, SLOTS))


def test_there_are_twelve_different_styles():
    styles = yaml.safe_load((BUILTIN / "templates" / "styles.yaml").read_text("utf-8"))
    assert {"concise", "verbose", "demonstration-heavy"} <= set(styles)
    assert len(set(styles.values())) == 12
