"""An estimate and its margin."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    mean: float
    stderr: float
    df: float

    def margin(self, confidence: float = 0.95) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.df, 0.5 + confidence / 2)) * self.stderr
