"""The results of `rubric label` and `rubric audit`. Fields may be added, but none may change or leave."""

from autoprompt.run.result import Comparison, Finding, RunUsage, Stored


class DrawResult(Stored):
    file: str
    predictions: int
    at_random: int
    trajectories: int
    available: int
    """Predictions that could have been drawn."""


class AuditedGain(Stored):
    """The best prompt's gain on the test as the auditors would score it, in points."""

    gain: float | None = None
    gain_interval: tuple[float, float] | None = None
    verdict: Finding | None = None
    reason: str = ""
    judge: Comparison
    """The run's own verdict."""
    labels_alone: float | None = None
    labels_alone_interval: tuple[float, float] | None = None
    variance_removed: float = 0.0
    """From 0 to 1: what the run's own scores took off the variance of the labels alone."""
    samples: int = 0
    """Those that the auditors scored on both sides."""
    trajectories: int = 0
    complete: bool = False
    """Every sample on which the two sides differ is scored."""
    overturned: bool = False
    """The judge found `improved` or `worse`, and the audit rules out a gain or a loss of the size that it measured."""


class AuditResult(AuditedGain):
    """What `audit` returns. Its own figures are on the mean of domains."""

    auditor: str
    """`people` for files of labels, whoever or whatever made them. Otherwise the costlier judge."""
    domains: dict[str, AuditedGain]
    usage: RunUsage | None = None
    warnings: tuple[str, ...] = ()

    @property
    def audited_by(self) -> str:
        """For a sentence. A file of labels may be a model's work, so none is credited to people."""
        return "a file of labels" if self.auditor == "people" else self.auditor

    def caveat(self, domain: str | None = None) -> str:
        """What the audit found, for whoever reads the run's own verdict. Empty if it has no estimate."""
        own = self._about(domain)
        if own.gain is None or own.gain_interval is None:
            return ""
        low, high = own.gain_interval
        finding = "overturns the verdict" if own.overturned else f"gives the verdict {own.verdict}"
        gain = f"{own.gain:+z.1f} points ({low:+z.1f} to {high:+z.1f})"
        return f"An audit with {self.audited_by} {finding}: its gain is {gain}."

    def overturns(self, domain: str) -> bool:
        return self._about(domain).overturned

    def _about(self, domain: str | None) -> AuditedGain:
        """The whole speaks for a domain whose own labels prove nothing."""
        own = self.domains.get(domain or "", self)
        return self if self.overturned and own.verdict != "improved" else own
