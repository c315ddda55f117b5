"""Decode the heads: logits to probabilities, and several windows to one report."""

import numpy as np
from numpy.typing import NDArray

from befund.labels import STATES, LabelSet

Floats = NDArray[np.float32]


class Heads:
    """One head a class. The model's output is their logits side by side, in label set order."""

    def __init__(self, label_set: LabelSet) -> None:
        # [class, state]: whether that class's head has that state.
        self.has_state = np.array(
            [[state in label_set.states_of(name) for state in STATES] for name in label_set.classes]
        )
        self.width = int(self.has_state.sum())
        self._unmentioned = STATES.index(label_set.unmentioned)
        self._is_normal = np.array([name == label_set.normal_class for name in label_set.classes])
        # [class, state]: among a report's windows, the higher wins.
        self.strength = np.where(self._is_normal, -1, 1)[:, None] * np.arange(len(STATES))

    def probabilities(self, logits: Floats) -> Floats:
        """[window, width] to [window, class, state]."""
        scores = np.full((len(logits), *self.has_state.shape), -np.inf, dtype=np.float32)
        scores[:, self.has_state] = logits
        odds: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
        odds /= odds.sum(axis=-1, keepdims=True)
        return odds

    def precedence(self, probabilities: Floats) -> Floats:
        """[window, class]. Among a report's windows, the highest decides.

        The strongest state wins, as among mentions, and then the surest window. The normal class
        must hold in every window, so the one that doubts it most decides.
        """
        state = probabilities.argmax(axis=-1)
        silent = probabilities[..., self._unmentioned]
        sureness = np.where(state == self._unmentioned, 1 - silent, probabilities.max(axis=-1))
        return np.where(self._is_normal, silent, state + sureness)
