"""The validation samples as a table, with the edits that each is in the scope of."""

from collections.abc import Sequence

import numpy as np

from autoprompt.search.problem import EditRef
from autoprompt.search.strategy import History

WIDEST_SCOPE = 0.8
"""An edit for a larger share of the turns is measured as one for all."""


class Turns:
    def __init__(self, history: History, edits: Sequence[EditRef]) -> None:
        trajectories = history.validation
        self.samples = [sample for own in trajectories for sample in own]
        self.rows = {sample: row for row, sample in enumerate(self.samples)}
        self.trajectory = np.array([number for number, own in enumerate(trajectories) for _ in own], dtype=int)
        self.turn = [turn for own in trajectories for turn in range(len(own))]
        self.lengths = np.array([history.lengths.get(sample, 0) for sample in self.samples], dtype=float)
        self.in_scope = np.zeros((len(self.samples), len(edits)))
        """Samples × edits."""
        self.shares = np.zeros(len(edits))
        """Of the samples of train and validation, those in each edit's scope. 0 where it has none that can be used."""
        total = len(self.samples) + sum(map(len, history.train))
        for number, edit in enumerate(edits):
            scope = edit.scope or ()
            rows = [self.rows[sample] for sample in scope if sample in self.rows]
            if 0 < len(rows) <= WIDEST_SCOPE * len(self.samples):
                self.in_scope[rows, number] = 1
                self.shares[number] = len(scope) / total
