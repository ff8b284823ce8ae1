import pytest

from benchmarks.realistic_searches import AsText
from benchmarks.realistic_world import SEVEN, World


@pytest.mark.parametrize("kind", ["dense", "ceiling"])
def test_the_order_of_requests_changes_no_reply(kind):
    def replies(turns):
        text = AsText(World(0, SEVEN[kind]))
        return {n: text.reply([{"content": "seed"}, {"content": f"row#{n}"}]) for n in turns}

    forward = replies(range(40))
    assert forward == replies(reversed(range(40))) and len(set(forward.values())) > 3
