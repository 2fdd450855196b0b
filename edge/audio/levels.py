"""Measures audio as it was recorded, channel by channel. Levels are RMS, in dB of full scale."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from edge.audio.pcm import Frames, RawFormat

SILENT_DB = -120.0
_WINDOW_S = 0.05
_FULL = 0.98  # the largest mu-law and A-law values are just above this
_FLOOR_PERCENT = 10


class Levels:
    """A source's `tap`. A constant offset does not count as sound."""

    def __init__(self, layout: RawFormat) -> None:
        self._window = round(layout.rate * _WINDOW_S)
        self._waiting: Frames = np.empty((0, layout.channels), np.float32)
        self._full = np.zeros(layout.channels, np.int64)
        self._frames = 0
        self.mixed_db: list[float] = []  # of each window, in its loudest channel

    def __call__(self, frames: Frames) -> None:
        self._frames += len(frames)
        self._full += (np.abs(frames) >= _FULL).sum(axis=0)
        frames = np.concatenate([self._waiting, frames])
        whole = len(frames) - len(frames) % self._window
        self._waiting = frames[whole:]
        if whole:
            windows = frames[:whole].reshape(-1, self._window, frames.shape[1]).astype(np.float64)
            levels = _decibels(windows.var(axis=1))
            self.mixed_db += levels.max(axis=1).tolist()

    @property
    def loudest_db(self) -> float:
        return max(self.mixed_db, default=SILENT_DB)

    @property
    def floor_db(self) -> float:
        return float(np.percentile(self.mixed_db or [SILENT_DB], _FLOOR_PERCENT))

    @property
    def clipped(self) -> float:
        """The share of the worst channel's samples that are at full scale."""
        return int(self._full.max()) / max(self._frames, 1)


def _decibels(power: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(10 * np.log10(np.maximum(power, 10 ** (SILENT_DB / 10))))
