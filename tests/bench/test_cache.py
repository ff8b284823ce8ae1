from autoprompt.bench.infer import CacheWatch
from autoprompt.models.calls import Reply


def test_the_cure_is_dropped_for_good_where_it_loses_more():
    watch, states = CacheWatch(least_turns=1), []
    for name, cached in enumerate((10_000, 6_000, 9_900, 0, 0, 0, 6_000)):
        watch.see(str(name), Reply("", prompt_tokens=10_000))
        watch.see(str(name), Reply("", prompt_tokens=20_000, cached_tokens=cached))
        states.append(watch.is_crowded)
    assert states == [False, True, True, True, False, False, False]
