from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.errors import InputError
from autoprompt.scoring.rubric import combine, default_rubric, load_rubric
from autoprompt.scoring.rubric_files import dump_rubric, write_starter
from tests.support.judging import DIMENSIONS, last_turn

DOMAINS = ("mcp", "search", "terminal", "swe", "android", "web", "os")
SAMPLE = last_turn(("touch a", "made"), ("ls", "a"), initial_state="an empty disk", instruction="the disk fills up")
SMALL = replace(load_rubric("custom"), content_types={}, system="", user="{{ prediction }}")


def written(folder, text, name="mine.yaml"):
    (folder / name).write_text(text)
    return load_rubric(folder / name)


@pytest.mark.parametrize("domain", [*DOMAINS, "custom"])
def test_each_domain_has_an_equal_and_a_factual_rubric(domain):
    equal, factual = load_rubric(default_rubric(domain)), load_rubric(f"{domain}-factual")
    only_facts = {name: 100 * (name == "factuality") for name in DIMENSIONS}
    assert equal.dimensions == DIMENSIONS
    assert (combine(only_facts, equal.weights), combine(only_facts, factual.weights)) == (20, 50)
    assert equal.hash != factual.hash
    assert equal.messages(SAMPLE, "a") == factual.messages(SAMPLE, "a")  # So that `--reuse` pays for no call.


def test_the_domains_have_their_own_words():
    assert len({load_rubric(domain).descriptions["factuality"] for domain in DOMAINS}) == len(DOMAINS)
    assert default_rubric("robotics") == "custom"


def test_the_judge_sees_the_context_first_and_the_prediction_last_as_fenced_text():
    rubric = load_rubric("terminal").with_guidance(["Mind {{ 6 * 7 }}."])
    system, user = rubric.messages(SAMPLE, "```\n{{ 7 * 7 }}")
    assert "- Mind {{ 6 * 7 }}." in system.content
    parts = ["an empty disk", "the disk fills up", "touch a", "made", "\nls\n", "``````\n```\n{{ 7 * 7 }}\n``````"]
    places = [user.content.index(part) for part in parts]
    assert places == sorted(places)
    first_turn = rubric.messages(SAMPLE.trajectory.samples()[0], "other")
    assert first_turn[0] == system
    assert user.content.startswith(first_turn[1].content.partition("Real observation")[0])


def test_extending_merges_maps_and_adds_guidance(tmp_path):
    written(tmp_path, "extends: terminal\ndimensions: {safety: No secrets.}\nguidance: One.", "base.yaml")
    rubric = written(tmp_path, "extends: base.yaml\nweights: {safety: 2}\nguidance: [Two.]")
    assert rubric.dimensions == (*DIMENSIONS, "safety")
    assert rubric.guidance == (*load_rubric("terminal").guidance, "One.", "Two.")
    assert (rubric.weights["safety"], rubric.weights["format"]) == (2, 1)


def test_the_hash_follows_content_alone(tmp_path):
    same = written(tmp_path, "# Mine.\nname: other\nextends: web\nweights: {format: 1}")
    assert same.hash == load_rubric("web").hash
    changes = ["guidance: x", "reasoning: false", "scale: {high: 7}", "content_types: {a: b}", "environment: x"]
    changes += ["dimensions: {format: x}", "prompt: {system: x}"]
    assert len({same.hash, *(written(tmp_path, f"extends: web\n{change}").hash for change in changes)}) == 8


def test_scores_alone_with_your_own_prompt(tmp_path):
    text = "dimensions: {match: Is it the same}\nscale: {low: 0, high: 1}\nreasoning: false\n"
    rubric = written(tmp_path, text + "prompt: {system: '', user: '{{ truth }}|{{ prediction }}'}")
    assert [(message.role, message.content) for message in rubric.messages(SAMPLE, "b")] == [("user", "a|b")]
    assert rubric.schema["properties"] == {"match": {"type": "integer", "enum": [0, 1]}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: web\nwieghts: {}", r"mine.yaml:2: wieghts.*Did you mean 'weights'"),
        ("extends: web\nweights: {factualty: 2}", "Did you mean 'factuality'"),
        ("extends: web\nweights: {format: -1}", "mine.yaml:2: weights.format"),
        ("dimensions: {a: b}\nweights: {a: 0}", "every weight is 0"),
        ("name: empty", "there are none"),
        ("dimensions: {scores: b}", "Rename it"),
        ("extends: web\ndimensions: {Format: b}", "read alike"),
        ("extends: web\nscale: {low: 5, high: 1}", "must be above"),
        ("extends: web\nscale: {anchors: {7: Superb}}", "anchor 7"),
        ("extends: mine.yaml", "extending itself"),
        ("extends: wob", "extends: wob: no such file"),
        ("extends: web\nprompt: {user: '{{ predicton }}'}", "'predicton' is undefined"),
        ("extends: web\nprompt: {user: '{% if %}'}", "prompt.user, its line 1"),
        ("extends: web\nprompt: {user: '{{ truth }}'}", "never shown the prediction"),
        ("extends: web\nprompt: {user: '{{ prediction.__class__ }}'}", "unsafe"),
        ("extends: web\nguidance:\n  - Note: be strict", "mine.yaml:3: guidance"),
    ],
)
def test_a_faulty_rubric_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as caught:
        written(tmp_path, text)
    assert "mine.yaml" in str(caught.value)


@given(st.lists(st.text(st.sampled_from("a {}#:-'\"\n\r\t\x1b\x85\u2028é%")).map(str.strip).filter(bool), max_size=3))
def test_a_dumped_rubric_loads_as_it_was(tmp_path_factory, rules):
    rubric = SMALL.with_guidance(rules)
    assert written(tmp_path_factory.getbasetemp(), dump_rubric(rubric)) == rubric


def test_a_starter_is_a_full_copy_and_overwrites_nothing(tmp_path):
    path = tmp_path / "mine.yaml"
    assert write_starter(path, "swe-factual").hash == load_rubric("swe-factual").hash
    assert "extends:" not in path.read_text()
    with pytest.raises(InputError, match="exists already"):
        write_starter(path)
