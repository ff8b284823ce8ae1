"""Files that would take minutes or gigabytes are refused, and those that people write are not."""

import pytest

from autoprompt import InputError, check, load_experiment
from autoprompt.prompts.parsing import parse_template
from autoprompt.scoring.rubric import load_rubric
from tests.support.world import write_experiment

ALIASES = "  a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
MERGES = "  a0: &a0 {k: v}\n" + "".join(f"  a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))
CHAIN = "  a0: &a0 [x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(400))
LONG_TEXTS = f"  a: &a {'x' * 100_000}\n  b: [{', '.join(['*a'] * 200)}]\n"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (ALIASES, r":\d+: .* over 100,000 values"),
        (MERGES, r":\d+: .* (100,000 values|50 deep)"),
        (CHAIN, r":\d+: it is nested over 50 deep"),
        (LONG_TEXTS, r":4: .* over 10,000,000 characters"),
        ("  a: " + "[" * 3000 + "]" * 3000, r":3: it is nested over 50 deep"),
        ("  a: &a [*a]", r":3: \*a is inside itself"),
        ("  a: " + "9" * 5000, r": a number cannot be read"),
    ],
    ids=["aliases", "merges", "chain", "texts", "brackets", "cycle", "number"],
)
def test_yaml_past_a_limit_is_refused_in_every_kind_of_file(tmp_path, variables, message):
    (tmp_path / "a.yaml").write_text(f"data: data.jsonl\nvariables:\n{variables}")
    for load in (load_experiment, load_rubric):
        with pytest.raises(InputError, match=rf"a\.yaml{message}"):
            load(tmp_path / "a.yaml")
    (tmp_path / "a.txt").write_text(f"Score it from 1 to 5:\n{variables}")
    assert load_rubric(tmp_path / "a.txt").dimensions == ("score",)


def test_ordinary_aliases_and_merges_are_read(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "data: d.jsonl\nmodels:\n  world: &m {model: a, max_tokens: 9}\n  judge: [*m, {<<: *m, model: b}]\n"
    )
    judges = load_experiment(tmp_path / "a.yaml").models.judge
    assert [(judge.model, judge.max_tokens) for judge in judges] == [("a", 9), ("b", 9)]


ENDLESS = {
    "loops": "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in 'ab' %}" + "{% endfor %}" * 3,
    "filtered": "{% for a in range(9999) %}{% for b in range(9999) if false %}{% endfor %}{% endfor %}",
    "macro": "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(40) }}",
    "doubling": "{% set n = namespace(s='ab') %}{% for _ in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
    "output": "{% for a in range(99999) %}" + "text " * 2000 + "{% endfor %}",
    "nesting": "{% set n = namespace(a=['x']) %}{% for _ in range(40) %}{% set n.a=[n.a, n.a] %}{% endfor %}{{ n.a }}",
    "recursive": "{% for i in [0] recursive %}{% if loop.depth < 9 %}{{ loop(range(999)) }}{% endif %}{% endfor %}",
    "join": "{{ range(100000) | join('x' * 100000) }}",
    "times": "{{ 'x' * 9999999999 }}",
    "power": "{{ 9 ** (9 ** 9) }}",
    "filter": "{{ 'x' | center(9999999999) }}",
    "method": "{{ 'x'.ljust(9999999999) }}",
    "lipsum": "{{ lipsum(99999999) }}",
    "brackets": "{{ " + "[" * 3000 + "]" * 3000 + " }}",
    "chain": "{{ 1" + " + 1" * 3000 + " }}",
    "blocks": "{% for a in 'a' %}" * 25 + "{% endfor %}" * 25,
}
LIMIT = r"over [\d,]+|too deeply"


@pytest.mark.parametrize("name", ENDLESS)
def test_jinja_past_a_limit_is_refused_in_a_template_and_in_a_rubric(tmp_path, server, name):
    (tmp_path / "seed.j2").write_text(f"You are a terminal.\n\n{ENDLESS[name]}\n")
    with pytest.raises(InputError, match=rf"seed\.j2.*({LIMIT})"):
        check(write_experiment(tmp_path, server.url, template="seed.j2"))
    (tmp_path / "r.yaml").write_text(f"extends: custom\nprompt:\n  system: |\n    {ENDLESS[name]}\n")
    with pytest.raises(InputError, match=rf"r\.yaml.*({LIMIT})"):
        load_rubric(tmp_path / "r.yaml")


def test_a_template_may_loop_over_hundreds_of_tools_again_and_again():
    source = (
        "{% macro row(t) %}{{ caller() }}{{ t.name | center(6) }}{% endmacro %}"
        "{% for t in tools %}{% call row(t) %}{{ loop.index }}/{{ loop.length }}{% endcall %}"
        "{% set listed | upper %}{% for p in t.parts %}{{ p }}{% else %}none{% endfor %}{% endset %}"
        "{% filter trim %} {{ listed }} {% endfilter %}{{ '-' * 2 }}{% endfor %}"
    )
    tools = [{"name": "ab", "parts": ["p"] * 50}] * 300
    template = parse_template(source)
    for _ in range(20):  # the limits are for one rendering
        assert template.render({"tools": tools}) == "".join(f"{n}/300  ab  {'P' * 50}--" for n in range(1, 301))
