from dataclasses import replace

import pytest

from autoprompt import InputError
from autoprompt.data.layout import CLOSING_REQUEST
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.parsing import load_template, parse_template
from autoprompt.prompts.prompt import Context, Prompt
from autoprompt.prompts.template import Retrieval, Template

EPISODE = Trajectory((Turn("ls", "a.txt"), Turn("cat a.txt", "hello"), Turn("rm a.txt", "SECRET")))
ROLE = parse_template("Role.", jinja=False)


def contents(prompt, sample):
    return [message.content for message in prompt.messages(sample)]


def test_turns_are_sent_in_agentworlds_layout():
    assert [(m.role, m.content) for m in Prompt(ROLE).messages(Sample(EPISODE, 1))] == [
        ("system", "Role."),
        ("user", "### Turn 1\n**Action:**\n```\nls\n```" + CLOSING_REQUEST),
        ("assistant", "**Environment Observation:**\na.txt"),
        ("user", "### Turn 2\n**Action:**\n```\ncat a.txt\n```" + CLOSING_REQUEST),
    ]


def test_a_state_with_no_slot_opens_the_first_turn():
    sample = Sample(replace(EPISODE, initial_state="One file."), 1)
    plain = contents(Prompt(replace(ROLE, plain_turns=True)), sample)
    assert plain == ["Role.", "**Current State:**\nOne file.\n\nls", "a.txt", "cat a.txt"]
    slotted = contents(Prompt(load_template("terminal")), sample)
    assert "One file." in slotted[0]
    assert "One file." not in slotted[1]


def test_a_long_history_loses_its_oldest_turns_whatever_the_prompt():
    for template in (ROLE, load_template("terminal")):
        prompt = Prompt(replace(template, plain_turns=True), Context(max_history_chars=15))
        assert contents(prompt, Sample(EPISODE, 2))[1:] == ["cat a.txt", "hello", "rm a.txt"]


def test_guidance_is_added_to_a_rows_own_prompt():
    row = Sample(Trajectory((Turn("a", "o", ("asked", "answered")),), system_prompt="Own TOOLS."), 0)
    assert contents(Prompt(Template()), row) == ["Own TOOLS.", "asked"]
    assert Prompt(apply_edits(Template(), [Edit("add", "Rule.")])).system(row) == "Own TOOLS.\n\nRule."


@pytest.mark.parametrize(
    "origin",
    [
        parse_template('Role {"a": 1}.\n\nTools:\n{tool_definitions}\n\nShown:\n{demonstrations}\n', jinja=False),
        parse_template("Role.\n\n{tool_definitions}", jinja=False),
        load_template("mcp"),
    ],
    ids=["two slots", "last slot", "built-in"],
)
@pytest.mark.parametrize("shown", ["", "An example."])
def test_a_rows_slots_are_recovered_so_that_its_template_can_be_tuned(origin, shown):
    values = Context().values(EPISODE) | {"tool_definitions": "first {tool}\n\nsecond", "demonstrations": shown}
    tuned = apply_edits(origin, [Edit("replace", "Another role.", block="task.1")])
    for saved in (origin.render(values), origin.render(values).strip()):
        row = Sample(replace(EPISODE, system_prompt=saved), 0)
        assert Prompt(tuned, Context(row_template=origin)).system(row) == tuned.render(values)


def test_a_row_from_another_template_is_refused():
    row = Sample(replace(EPISODE, id="r7", system_prompt="Something else."), 0)
    with pytest.raises(InputError, match="row r7 was not filled from"):
        Prompt(ROLE, Context(row_template=ROLE)).system(row)


def retrieving(per, train):
    return Prompt(
        apply_edits(ROLE, [Edit("retrieve", retrieval=Retrieval(1, per))]), Context(retriever=Retriever(train))
    )


def test_retrieval_follows_the_action_and_never_shows_the_samples_own_trajectory_or_group():
    own, rerun = replace(EPISODE, group="g"), Trajectory((Turn("rm a.txt", "SECRET too"),), group="g")
    train = [own, rerun, Trajectory((Turn("ls -a", "LISTED"), Turn("rm b.txt", "REMOVED"), Turn("echo", "SECRET!")))]
    by_turn = retrieving("turn", train).system(Sample(own, 2))
    assert "REMOVED" in by_turn
    assert "SECRET" not in by_turn
    (once,) = {retrieving("trajectory", train).system(sample) for sample in own.samples()}
    assert "LISTED" in once


def test_rows_filled_from_the_official_prompts_can_be_tuned(public_data):
    for path in public_data.glob("agentworld-prompts/prompts/*/system_prompt.txt"):
        origin = load_template(path)
        for shown in ("", "\n\n---\n\nAn example."):
            saved = path.read_text().replace("{tool_definitions}", "A\n\n---\n\nB").replace("{demonstrations}", shown)
            row = Sample(replace(EPISODE, system_prompt=saved), 0)
            tuned = apply_edits(origin, [Edit("add", "Rule.")])
            assert Prompt(origin, Context(row_template=origin)).system(row) == saved
            assert Prompt(tuned, Context(row_template=origin)).system(row).split() == [*saved.split(), "Rule."]


def test_the_task_outlasts_the_first_turn():
    sample = Sample(replace(EPISODE, task="Tidy up."), 2)
    for context in (Context(), Context(max_history_chars=15)):
        assert "".join(contents(Prompt(ROLE, context), sample)).count("**Task Instruction:**\nTidy up.") == 1
