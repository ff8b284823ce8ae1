import json

from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.models.calls import Reply
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.parsing import parse_template
from autoprompt.search.agent.agent import Agent
from autoprompt.search.agent.briefing import Case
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


async def propose(model, context_chars):
    state = SearchState(0, 0, frozenset(), None, 0, ())
    return await Agent(model, context_chars).propose(EditPool(Guards(SEED)), state, [FAILURE], 4)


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
