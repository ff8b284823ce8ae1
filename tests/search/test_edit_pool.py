import asyncio

from autoprompt.optimize.styles import draft_template
from autoprompt.prompts.edits import Edit, one_rule_each
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.parsing import parse_template
from autoprompt.search.agent.agent import Advice
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.problem import Effect, SearchState

SEED = parse_template("{# section: task #}\nRole.\n\nFiller.\n\n{# section: actions #}\nKeys.\n")


def test_edits_that_are_too_long_together_leave_the_prompt_and_the_table_says_so():
    pool = EditPool(Guards(SEED, max_prompt_chars=SEED.length + 40))
    edits = [Edit("add", "Strong " * 5), Edit("add", "Weak " * 7), Edit("delete", block="task.2")]
    pool.add(pool.screen(edits))
    effects = tuple(Effect(edit.id, 3 - n, (0, 5), 10, "kept") for n, edit in enumerate(edits))
    state = SearchState(1, 30, frozenset(pool.edits), 50, 6, effects)
    assert pool.best(state) == pool.template(frozenset({edits[0].id, edits[2].id}))
    assert [row.state for row in pool.table(state)] == ["kept", "dropped", "kept"]


def drafted(pool, **sections):
    async def draft(*_):
        return Advice(edits=tuple(Edit("rewrite", text, section=name) for name, text in sections.items()))

    return asyncio.run(draft_template(pool, draft)).template


def test_a_draft_must_fit_the_limit_as_a_whole():
    pool = EditPool(Guards(SEED, max_prompt_chars=100))
    assert drafted(pool, task="Task. " * 12, actions="Act now. " * 8) is None
    assert "over the limit of 100" in pool.refused[-1].reason


def test_each_rule_of_a_draft_can_be_edited_and_a_locked_block_keeps_its_id():
    draft = drafted(EditPool(Guards(SEED, ["actions.1"])), task="Ahoy.\n\n- One {.\n- Two.")
    assert [block.text for block in draft.blocks] == ["Ahoy.", "- One {.", "- Two.", "Keys."]
    assert len({block.id for block in draft.blocks}) == 4
    assert draft.blocks[-1].id == "actions.1"
    assert draft.render({}) == "Ahoy.\n\n- One {.\n- Two.\n\nKeys.\n"


def test_a_bare_list_of_rules_is_measured_rule_by_rule():
    assert [edit.text for edit in one_rule_each(Edit("add", "- One,\n  and more.\n\n- Two."))] == [
        "- One,\n  and more.",
        "- Two.",
    ]
    for whole in (Edit("add", "On error:\n- One.\n- Two."), Edit("add", "- a\n```\n- b\n```"), Edit("add", "One.")):
        assert one_rule_each(whole) == [whole]
