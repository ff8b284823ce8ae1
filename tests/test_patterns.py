"""Before Python 3.11.5, as in Debian 12, `(?:…)*+` can match wrongly. `(?>(?:…)*)` means the same, and is right."""

import re
from pathlib import Path

import autoprompt

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_group_has_a_possessive_quantifier():
    sources = sorted(Path(autoprompt.__file__).parent.rglob("*.py"))
    assert len(sources) > 100 and POSSESSIVE_GROUP.search("(?:ab?)*+")
    assert [str(path) for path in sources if POSSESSIVE_GROUP.search(path.read_text("utf-8"))] == []
