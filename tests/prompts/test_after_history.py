import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt import InputError
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.parsing import load_template, of_kind, parse_template
from autoprompt.prompts.prompt import Context, Prompt
from autoprompt.prompts.template import Retrieval
from tests.prompts.test_template import AWKWARD

MARKER = "{# section: after_history #}\n"
SAMPLE = Sample(Trajectory((Turn("cd /tmp", "ok"), Turn("pwd {{ 7*7 }}", "/tmp")), domain="terminal"), 1)
CONTEXT = Context(retriever=Retriever([Trajectory((Turn("pwd", "/from/train"),))]))
RETRIEVE = Edit("retrieve", section="after_history", source="demonstration", retrieval=Retrieval(1, "turn"))
texts = st.lists(st.sampled_from([*AWKWARD, "{{ 7*7 }}", MARKER, "{% endset %}"]), max_size=12).map("".join)


def sent(template):
    return [message.content for message in Prompt(template, CONTEXT).messages(SAMPLE)]


def added(seed, template):
    """What `template` sends after all that `seed` does, also once it is saved and loaded."""
    before, after, loaded = sent(seed), sent(template), parse_template(template.source)
    assert (sent(loaded), loaded.source) == (after, template.source)
    assert after[:-1] == before[:-1]
    assert after[-1].startswith(before[-1])
    return after[-1].removeprefix(before[-1])


@given(texts, texts, texts)
def test_guidance_stays_text_and_leaves_every_byte_before_it(prompt, first, second):
    seed = parse_template(prompt, jinja=False)
    edits = [Edit("add", text, section="after_history") for text in (f"a{first}", f"b{second}.")]
    assert added(seed, apply_edits(seed, edits)).endswith(f"\n\na{first}\n\nb{second}.")


@pytest.mark.parametrize("end", ["{% if domain %}\nx\n{% endif -%}\n\n", "{{ domain }}  ", "{% raw %}{{{% endraw %}"])
def test_a_seed_may_end_with_logic(end):
    seed = parse_template(f"Role.\n\n{end}")
    assert added(seed, apply_edits(seed, [Edit("add", "Rule.", section="after_history")])).endswith("\n\nRule.")


def test_retrieved_examples_follow_the_rules_and_leave_the_seeds_own_slot_empty():
    seed = load_template("terminal")
    guidance = added(seed, apply_edits(seed, [RETRIEVE, Edit("add", "Rule.", section="after_history")]))
    assert guidance.index("Rule.") < guidance.index("/from/train")


def test_a_seed_that_retrieves_keeps_its_examples_where_they_are():
    seed = parse_template("{# retrieve: 2 per trajectory #}\n{{ demonstrations }}")
    assert "search.placement" in Guards(seed, placement="after_history").refusal(RETRIEVE)
    assert "/from/train" in sent(apply_edits(seed, [Edit("add", "Rule.", section="after_history")]))[0]


def test_a_written_section_can_use_slots_and_be_edited():
    seed = parse_template(f"{{% set tone = 'dry' %}}\nRole.\n\n{MARKER}Be {{{{ tone }}}}, {{{{ domain }}}}.\n\nOld.\n")
    assert sent(seed)[0] == "Role.\n"
    assert sent(seed)[-1].endswith(".\n\nBe dry, terminal.\n\nOld.")
    reworded = Edit("replace", "New.", block="after_history.2")
    assert Guards(seed, placement="after_history").refusal(reworded) is None
    system, *_, last = sent(apply_edits(seed, [reworded, Edit("add", "Example.", section="demonstrations")]))
    assert system == "Role.\n\nExample.\n"
    assert last.endswith("terminal.\n\nNew.")


def test_the_section_must_be_last_and_in_no_task():
    with pytest.raises(InputError, match="move it to the file's end"):
        parse_template(f"{MARKER}Rule.\n{{# section: task #}}\nRole.")
    with pytest.raises(InputError, match="nothing else"):
        of_kind(parse_template(f"Role.\n{MARKER}Rule."), "task")
