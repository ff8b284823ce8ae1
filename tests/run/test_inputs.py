import pytest

from autoprompt import InputError, load_experiment
from autoprompt.prompts.edits import apply_edits
from autoprompt.run.loading import load_inputs
from autoprompt.search.starting_edits import demonstrations
from tests.support.world import trajectories, write_experiment

ROWS = [{"task": "mcp", "id": n, "system_str": f"Tools: t{n}", "prompt": "a", "response": "o"} for n in range(9)]


def inputs(folder, **keys):
    return load_inputs(load_experiment(write_experiment(folder, "http://localhost:1/v1", **keys)))


@pytest.mark.parametrize("slot", ["instruction", "demonstrations"])
def test_a_typo_in_a_rare_branch_is_found_before_the_run(tmp_path, slot):
    records = trajectories()
    records[20]["instruction"] = "Fail."
    (tmp_path / "mine.j2").write_text(f"{{% if {slot} %}}{{{{ typo }}}}{{% endif %}}")
    with pytest.raises(InputError, match="'typo' is undefined"):
        inputs(tmp_path, records=records, template="mine.j2")


def test_a_template_may_not_drop_the_tools_of_rows(tmp_path):
    (tmp_path / "rows.txt").write_text("Tools: {tool_definitions}")
    with pytest.raises(InputError, match=r"seed\.txt has no tool_definitions slot"):
        inputs(tmp_path, records=ROWS, row_template="rows.txt")


def test_a_whole_template_after_each_rows_own_gets_a_warning(tmp_path):
    assert any("row_template" in warning for warning in inputs(tmp_path, records=ROWS, template="mcp").warnings)
    assert not any("row_template" in warning for warning in inputs(tmp_path, records=ROWS).warnings)


def test_retrieval_with_no_slot_gets_a_warning(tmp_path):
    (tmp_path / "mine.txt").write_text("{# retrieve: 2 per turn #}\nRole.")
    assert "no demonstrations slot" in inputs(tmp_path, template="mine.txt").warnings[-1]


def test_a_tuned_template_that_holds_answers_gets_a_warning(tmp_path):
    first = inputs(tmp_path)
    (domain,) = first.domains
    search = load_experiment(tmp_path / "experiment.yaml").search
    search = search.model_copy(update={"demonstrations": search.demonstrations.model_copy(update={"fixed": 2})})
    edits = [shown.edit for shown in demonstrations(search, domain.seed.template, domain, 0)]
    (tmp_path / "tuned.j2").write_text(apply_edits(domain.seed.template, edits).source)
    assert not first.warnings
    assert "shows the answers of 2 train trajectories" in inputs(tmp_path, template="tuned.j2").warnings[0]


def test_an_empty_template_gets_a_warning_unless_rows_bring_their_own(tmp_path):
    (tmp_path / "seed.txt").write_text("\n")
    assert "is empty" in inputs(tmp_path).warnings[0]
    assert not any("is empty" in warning for warning in inputs(tmp_path, records=ROWS).warnings)
