import json

import pytest

from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.models.calls import Reply
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.edits import Edit
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.parsing import parse_template
from autoprompt.search.agent.agent import Agent
from autoprompt.search.agent.cases import Case
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.problem import SearchState

SEED = parse_template("{# section: task #}\nRole.\n\nFiller.\n\n{# section: actions #}\nKeys.\n")
FAILURE = Case(Sample(Trajectory((Turn("pwd", "/home"),)), 0), "/root", 0, "Wrong folder.")


class Scripted:
    spec = ModelSpec(model="scripted")

    def __init__(self, reply):
        self.reply, self.requests = reply, []

    async def complete(self, request):
        self.requests.append(request)
        return Reply(json.dumps(self.reply))


async def propose(model, context_chars, pool=None, shown=(), **kind):
    state = SearchState(0, 0, frozenset(edit.id for edit in shown), None, 0, ())
    return await Agent(model, context_chars, **kind).propose(pool or EditPool(Guards(SEED)), state, [FAILURE], 4)


def pool_of(*edits, **guards):
    pool = EditPool(Guards(SEED, **guards))
    assert len(pool.add(pool.screen(edits))) == len(edits)
    return pool


async def test_small_slips_in_a_reply_are_mended():
    edits = [
        {"kind": "Add", "target": "Actions", "text": "A rule."},
        {"kind": "delete", "target": "[Task.2]", "text": None},
        {"kind": "rewrite", "target": "actions.1, fixed", "text": "Keystrokes."},
    ]
    advice = await propose(Scripted({"edits": edits}), 60_000)
    assert [(edit.kind, edit.block or edit.section, edit.text) for edit in advice.edits] == [
        ("add", "actions", "A rule."),
        ("delete", "task.2", ""),
        ("rewrite", "actions", "Keystrokes."),
    ]
    causes = [{"cause": "Forgot", "cases": [1], "values": "Established_earlier"}]
    advice = await propose(Scripted({"causes": causes, "edits": edits}), 60_000)
    assert advice.diagnoses == ("Forgot (established earlier)",)


async def test_a_small_model_is_shown_examples_and_asked_for_one_rule():
    model = Scripted({"mistake": "It gave the wrong folder.", "instruction": "Track the working folder."})
    advice = await propose(model, 800)
    assert [edit.text for edit in advice.edits] == ["Track the working folder."]
    (request,) = model.requests
    assert [message.role for message in request.messages] == ["system", *["user", "assistant"] * 2, "user"]
    assert json.loads(request.messages[2].content).keys() == request.schema["properties"].keys()
    assert "/root" in request.messages[-1].content
    assert all("pattern" in field for field in request.schema["properties"].values())


@pytest.mark.parametrize("is_task", [False, True])
@pytest.mark.parametrize(
    ("written", "when"),
    [
        ({"when": ["ls ", "cd", "", "cd"]}, ("ls ", "cd")),
        ({"when": "pwd"}, ("pwd",)),
        ({}, ()),
        *(({"when": bad, "replaces": bad}, ()) for bad in (None, " ", 3, True, {"action": "ls"}, [["ls"]], ["ls", 2])),
    ],
)
async def test_an_edit_has_its_triggers_and_malformed_ones_are_none(written, when, is_task):
    model = Scripted({"edits": [{"kind": "add", "target": "task", "text": "A rule."} | written]})
    (edit,) = (await propose(model, 60_000, is_task=is_task)).edits
    assert (edit.text, edit.when, edit.block) == ("A rule.", when, "")
    assert "`when`" in model.requests[0].messages[0].content


@pytest.mark.parametrize("is_task", [False, True])
@pytest.mark.parametrize(
    ("written", "when"), [("pwd", ("pwd",)), (["pwd"], ("pwd",)), ("DELETE", ()), ("", ()), (None, ()), ({"a": 1}, ())]
)
async def test_a_small_models_trigger_counts_only_if_its_failure_holds_it(written, when, is_task):
    model = Scripted({"mistake": "It gave the wrong folder.", "instruction": "Track the folder.", "when": written})
    assert [edit.when for edit in (await propose(model, 800, is_task=is_task)).edits] == [when]


@pytest.mark.parametrize("context_chars", [800, 60_000])
async def test_a_rubrics_edits_are_asked_for_no_triggers(context_chars):
    rule = {"mistake": "It missed a line.", "instruction": "Count the lines."}
    model = Scripted(rule | {"edits": [{"kind": "add", "target": "task", "text": "Count the lines.", "when": "pwd"}]})
    advice = await propose(model, context_chars, instructions="Improve the judge.")
    assert [(edit.text, edit.when) for edit in advice.edits] == [("Count the lines.", ())]
    assert '"when"' not in json.dumps(model.requests[0].schema)


async def test_the_agent_is_told_which_edits_the_failures_happened_under():
    used, other = Edit("add", "Track the folder.", when=("pwd",)), Edit("add", "Sort names.")
    model = Scripted({"edits": []})
    await propose(model, 60_000, pool_of(other, used), [used])
    asked = model.requests[0].messages[-1].content
    assert (
        f'- {used.id} (in the prompt, add at task, open, not measured yet, when ["pwd"]): Track the folder.\n'
        f"- {other.id} (add at task, open, not measured yet): Sort names."
    ) in asked
    assert f"[added by edit {used.id}]\nTrack the folder." in asked
    assert f"[added by edit {other.id}]" not in asked


@pytest.mark.parametrize(
    "earlier",
    [
        Edit("add", "Track the working folder from turn to turn.", section="actions"),
        Edit("replace", "Track the working folder from turn to turn.", block="task.2"),
        Edit("rewrite", "Track the working folder from turn to turn."),
        Edit("delete", block="task.2"),
    ],
    ids=lambda edit: edit.kind,
)
@pytest.mark.parametrize("form", ["replaces", "target"])
async def test_a_rewording_is_an_alternative_to_its_edit(earlier, form):
    text, pool = "Track the working folders from turn to turn.", pool_of(earlier)
    names = {"kind": "add", "target": "task", "replaces": f"[added by edit {earlier.id}]"}
    change = names if form == "replaces" else {"kind": "replace", "target": earlier.id}
    advice = await propose(Scripted({"edits": [change | {"text": text}]}), 60_000, pool, [earlier])
    (reworded,) = map(pool.reference, pool.add(pool.screen(advice.edits)))
    assert reworded.blocks == earlier.claims(SEED)
    assert text in pool.template(frozenset({reworded.id})).render({})


async def test_after_the_history_the_agent_can_only_add():
    edits = [{"kind": kind, "target": "task.2", "text": "A rule."} for kind in ("replace", "delete", "rewrite", "add")]
    model, pool = Scripted({"edits": edits}), pool_of(placement="after_history")
    screened = pool.screen((await propose(model, 60_000, pool)).edits)
    assert [(edit.kind, edit.section) for edit in screened.admitted] == [("add", "after_history")]
    assert ["search.placement" in refusal.reason for refusal in screened.refused] == [True] * 3
    assert "[task.2, fixed]" in model.requests[0].messages[-1].content
