import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoprompt import InputError
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.jinja import SANDBOX
from autoprompt.prompts.parsing import load_template, parse_template
from autoprompt.prompts.template import SLOTS, Retrieval

AWKWARD = ["{", "}", "{{", "%}", "{%", "{#", "#}", "\n", "\n\n", " ", "\r", "- ", "```", "x", "\u2028", "{% raw %}"]
texts = st.lists(st.sampled_from([*AWKWARD, "{{ 7*7 }}", "{# section: a #}"]), max_size=12).map("".join)
VALUES = dict.fromkeys(SLOTS, "") | {"tools_inferred": False, "domain": "terminal"}


@given(texts, texts)
def test_plain_text_fills_its_two_slots_and_leaves_every_other_byte(before, after):
    template = parse_template(f"{before}{{tool_definitions}}{after}", jinja=False)
    values = {"tool_definitions": "{{ data }}"}
    assert template.render(values) == before + "{{ data }}" + after
    assert parse_template(template.source).render(values) == template.render(values)


@given(texts, texts)
def test_an_edit_stays_text_also_once_saved_and_loaded(first, second):
    seed = parse_template("One.\n\nTwo.\n\n{{ instruction }}")
    edited = apply_edits(seed, [Edit("replace", f"a{first}", block="task.1"), Edit("add", f"b{second}")])
    for template in (edited, parse_template(edited.source)):
        assert template.render({"instruction": "Go."}) == f"a{first}\n\nTwo.\n\nGo.\n\nb{second}"


def test_blocks_are_paragraphs_and_bullets_but_never_part_of_a_structure():
    source = (
        "{# section: task #}\nRole.\n\n- one\n- two\n\n```\na\n\n- b\n```\n\n{# section: state #}\n"
        "{% if initial_state %}\nState:\n\n{{ initial_state }}\n{% endif %}\n\n{# a\n\nnote #}\n"
        "{% set x %}\n\n{% endset %}\n{% set y = 1 %}\n\n{% raw %}\n\n{{ z }}\n\n{% endraw %}\n\nEnd.\n"
    )
    template = parse_template(source)
    assert [(block.id, block.literal) for block in template.blocks] == [
        *((f"task.{n}", True) for n in (1, 2, 3, 4)),
        *((f"state.{n}", False) for n in (1, 2, 3)),
        ("state.4", True),
    ]
    assert template.source == source
    for block in template.blocks:
        SANDBOX.parse(block.source)


def test_edits_change_only_what_they_name():
    seed = parse_template("{# section: task #}\nRole.\n\n- one\n- two\n\n{# section: actions #}\nKeys.\n\nMore.\n")
    edits = [Edit("delete", block="task.3"), Edit("add", "New."), Edit("rewrite", "All.", section="actions")]
    assert apply_edits(seed, edits).render({}) == "Role.\n\n- one\n\nNew.\n\nAll.\n"
    assert Edit("replace", "x", block="actions.2").claims(seed) <= edits[2].claims(seed)


def test_settings_survive_saving():
    seed = parse_template("{# turns: plain #}\nRole.", jinja=False)
    saved = parse_template(apply_edits(seed, [Edit("retrieve", retrieval=Retrieval(2, "turn"))]).source)
    assert (saved.plain_turns, saved.retrieval) == (True, Retrieval(2, "turn"))
    assert "SHOWN" in saved.render({"demonstrations": "SHOWN"})


def test_the_terminal_template_has_five_parts_and_stands_alone():
    template = load_template("terminal")
    assert template.sections == ("task", "actions", "state", "demonstrations", "instruction")
    assert "{% include" not in template.source
    assert "<predicted_observation>" in template.render(VALUES)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("Role.\n{% if %}", r"mine.j2:2: .*Correct the Jinja2"),
        ("{{ colour }}", r"mine.j2: 'colour' is undefined.*`variables`"),
        ("{{ domain.__class__.__mro__ }}", "unsafe"),
        ('\n{% include "../outside.txt" %}', r"mine.j2:2: cannot include"),
        ('{% include "mine.j2" %}', "cannot include"),
        ('Role.\n{% import "macros.j2" as m %}', r"mine.j2:2: .*on a line of its own"),
        ('Role. {% include "shared/tools.md.j2" %}', r"mine.j2:1: .*on a line of its own"),
        ("{# turns: odd #}\nRole.", "not a layout"),
    ],
)
def test_a_broken_template_is_named(tmp_path, source, message):
    (tmp_path / "outside.txt").write_text("outside")
    (path := tmp_path / "prompts" / "mine.j2").parent.mkdir()
    path.write_text(source)
    with pytest.raises(InputError, match=message):
        load_template(path).render(VALUES)


def test_the_official_prompts_load_as_plain_text(public_data):
    paths = sorted(public_data.glob("agentworld-prompts/prompts/*/system_prompt.txt"))
    assert len(paths) == 7
    for path in paths:
        filled = path.read_text().replace("{tool_definitions}", "TOOLS").replace("{demonstrations}", "DEMOS")
        assert load_template(path).render({"tool_definitions": "TOOLS", "demonstrations": "DEMOS"}) == filled


@pytest.mark.parametrize("source", ["\n\nOne.\n\nTwo.", "One.\n \t\nTwo.", "{# section: task #}\n\n- One.\n- Two."])
def test_blocks_are_numbered_as_a_reader_counts_them(source):
    template = parse_template(source)
    assert [block.text.strip("\n- ") for block in template.blocks] == ["One.", "Two."]
    assert template.render({}) == SANDBOX.from_string(source).render()


def test_settings_and_sections_are_found_however_they_are_typed():
    template = parse_template("{# Mine. #}\n  {# Section: role #}\n{# Turns: Plain #}\nRole.\n")
    assert (template.plain_turns, template.blocks[-1].id, template.render({})) == (True, "role.1", "Role.\n")


def test_an_include_may_trim_white_space(tmp_path):
    (tmp_path / "piece.j2").write_text("Piece.")
    (tmp_path / "mine.j2").write_text("Role.\n{%- include 'piece.j2' -%}\n")
    assert load_template(tmp_path / "mine.j2").render({}).split() == ["Role.", "Piece."]


@pytest.mark.parametrize(
    "source",
    [
        "{%- if domain -%}\n  Role.\n{%- endif -%}\n",
        "{% macro role() %}\n\nRole.\n\n{% endmacro %}\n\n{{- role() -}}",
        "{% if domain %}\nRole.\n\n{# section: state #}\n{% endif %}\n",
        "{# section: task #}\n{# section: state #}\n{{ instruction }}\n{# section: task #}\nRole.",
    ],
)
def test_a_rule_is_added_on_a_line_of_its_own_whatever_the_jinja_before_it(source):
    tuned = apply_edits(parse_template(source), [Edit("add", "Rule.")])
    assert tuned.render(VALUES).split() == ["Role.", "Rule."]
    assert parse_template(tuned.source).render(VALUES) == tuned.render(VALUES)


PIECES = ["text", " ", "\n", "\n\n", "- a", "{{ domain }}", "{{- domain -}}", '{{ "{" }}', "{# note #}", "}"]
PIECES += ["{% if domain %}x{% endif %}", "{%- set a = 1 -%}", "\n{# section: one #}\n", "\n{# section: two #}\n"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.text(" \n\r{%#a"))
def test_a_template_renders_just_as_its_exported_file_does(source, added):
    template = apply_edits(parse_template(source), [Edit("add", added, section="one")])
    assert template.render({"domain": "d"}) == SANDBOX.from_string(template.source).render(domain="d")
    assert template.names <= {"domain", "a"}
