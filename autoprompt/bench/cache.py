"""Noticing that a server's cache is too small for the trajectories in flight."""

from autoprompt.models.calls import Reply

_BLOCK_TOKENS = 256
"""Caches work in blocks, so a small shortfall is no loss."""
_CROWDED, _NO_SHARING = 0.05, 0.5


class CacheWatch:
    """A turn should find an earlier turn's prompt cached. What it does not find was evicted in between.

    Sending a trajectory's turns together cures that on vLLM, which shares a prefix as soon as it is computed. A server
    that shares it only after the reply loses still more, and then the cure is dropped for good.
    """

    def __init__(self, least_turns: int) -> None:
        self.is_crowded = False
        self._least_turns = least_turns
        self._lost_before: float | None = None
        self._has_cache = False
        self._last_prompt: dict[str, int] = {}
        self._begun_before: frozenset[str] = frozenset()
        self._turns = self._expected = self._lost = 0

    def see(self, unit: str, reply: Reply) -> None:
        expected, self._last_prompt[unit] = self._last_prompt.get(unit, 0), reply.prompt_tokens
        self._has_cache |= reply.cached_tokens > 0
        if not 0 < expected < reply.prompt_tokens or unit in self._begun_before:
            return
        self._turns += 1
        self._expected += expected
        self._lost += max(expected - reply.cached_tokens - _BLOCK_TOKENS, 0)
        if self._has_cache and self._turns >= self._least_turns:
            self._decide(self._lost / self._expected)

    def _decide(self, lost: float) -> None:
        if self._lost_before is None and lost > _CROWDED:
            self.is_crowded, self._lost_before, self._begun_before = True, lost, frozenset(self._last_prompt)
            self._turns = self._expected = self._lost = 0
        elif self._lost_before is not None and lost > max(self._lost_before, _NO_SHARING):
            self.is_crowded = False
