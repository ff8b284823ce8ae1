import subprocess
import sys

import pytest

from autoprompt.functions.fingerprint import fingerprint

PRELUDE = "import functools, re, threading, dataclasses, pathlib, numpy, pandas, httpx\n"


def version(source, file="cell.py"):
    names = {"__name__": "__main__"}
    exec(compile(PRELUDE + source, file, "exec"), names)
    return fingerprint(names["f"])


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda m: '@'",
        "f = lambda m: m.strip() if '@' == 'a' else m",
        "def f(m, answer='@'): return answer",
        "def f(m, *, answer='@'): return answer",
        "ANSWER = '@'\ndef f(m): return ANSWER",
        "config = {'x': ['@']}\ndef f(m): return [config[k] for k in m]",
        "def make(a):\n  return lambda m: a\nf = make('@')",
        "def helper(): return '@'\ndef f(m): return helper()",
        "def f(m): return f(m) or f.answer\nf.answer = '@'",
        "f = functools.partial(lambda m, a: a, a='@')",
        "@functools.cache\ndef helper(): return '@'\nf = lambda m: helper()",
        "f = {'k': '@'}.get",
        "class M:\n  def __init__(s, a): s.a = a\n  def __call__(s, m): return s.a\nf = M('@')",
        "class B:\n  def a(s): return '@'\nclass M(B):\n  def ask(s, m): return s.a()\nf = M().ask",
        "class M:\n  @property\n  def a(s): return '@'\n  def __call__(s, m): return s.a\nf = M()",
        "@dataclasses.dataclass(slots=True)\nclass C:\n  a: str\nc = C('@')\nf = lambda m: c.a",
        "p = re.compile('x' * 300 + '@')\nf = lambda m: p.match(m)",
        "p = pathlib.Path('@')\nf = lambda m: p",
        "a = numpy.array([ord('@')] * 2000)\nf = lambda m: a",
        "t = pandas.DataFrame({'x': ['q', '@']})\nf = lambda m: t",
        "r = httpx.Request('POST@', 'http://localhost')\nf = lambda m: r",
    ],
)
def test_a_change_is_seen_and_the_same_text_again_is_none(source):
    first, second = source.replace("@'", "a'"), source.replace("@'", "b'")
    assert version(first) != version(second)
    assert version(first) == version(f"# moved\n\n{first}", "elsewhere.py")


def test_keys_locks_and_unread_names_are_no_change():
    source = "API_KEY = '@'\nstrip = '@'\nlock = threading.Lock()\nf = lambda m: (API_KEY, lock, m.strip())"
    assert version(source.replace("@", "a")) == version(source.replace("@", "b"))


@pytest.mark.parametrize(
    "use", ["import helpers\ndef f(m): return helpers.ask()", "def f(m):\n  from app.llm import ask"]
)
def test_it_is_the_same_in_each_process_and_sees_the_users_modules(tmp_path, use):
    script = f"{use}\nf.words = {{'x', 'y', 'z'}}\n"
    script += "from autoprompt.functions.fingerprint import fingerprint\nprint(fingerprint(f))"
    (tmp_path / "script.py").write_text(script)
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "llm.py").write_text("from helpers import ask")

    def run(answer):
        (tmp_path / "helpers.py").write_text(f"def ask(): return {answer!r}")
        return subprocess.check_output([sys.executable, "-B", tmp_path / "script.py"])

    assert run("a") == run("a") != run("b")


def test_cycles_and_deep_values_end():
    source = "v = []\nv.append(v)\nfor _ in range(5000): v = [v, v]\nf = lambda m: v"
    assert version(source) == version(source)


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "p = dspy.Predict(dspy.Signature('q -> a', '@'))",
        "p = dspy.ChainOfThought('q -> a')\np.predict.demos = [dspy.Example(q='@')]",
        "class S(dspy.Signature):\n  q: str = dspy.InputField(desc='@')\np = dspy.Predict(S)",
        "class M(dspy.Module):\n  def __init__(s):\n    super().__init__()\n    s.p = dspy.Predict('q -> @')\np = M()",
        "p = dspy.LM('openai/@')\np.history.append(time.time())",
        "p = openai.OpenAI(base_url='http://127.0.0.1:1/@', api_key=str(time.time()))",
    ],
)
def test_clients_and_dspy_programs_count_by_what_shapes_their_answers(source):
    def of(letter):
        return version(f"import dspy, openai, time\n{source.replace('@', letter)}\nf = lambda m: p")

    assert of("a") == of("a") != of("b")


@pytest.mark.slow
def test_the_model_that_dspy_is_configured_with_counts():
    import dspy

    def under(model):
        with dspy.context(lm=dspy.LM(model)):
            return version("import dspy\np = dspy.Predict('q -> a')\nf = lambda m: p")

    assert under("openai/a") == under("openai/a") != under("openai/b")
