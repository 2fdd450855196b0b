"""What the benchmarks ask of a system, and EdgeVoice in that form."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import edge
from benchmarks.sets import KEYWORDS

PRODUCT = "EdgeVoice"

Model: TypeAlias = edge.Model | Path | None
_Result_co = TypeVar("_Result_co", covariant=True)


class Sentence(NamedTuple):
    text: str
    slots: dict[str, str]


class System(Protocol[_Result_co]):
    def reset(self) -> None:
        """Forget the last recording. This is not timed."""

    def hear(self, chunks: Sequence[bytes]) -> Sequence[_Result_co]:
        """The keywords, or the accepted sentences, of one recording."""


class Spotter:
    def __init__(self, keywords: Sequence[str] = KEYWORDS, model: Model = None) -> None:
        self.engine = edge.KeywordSpotter(list(keywords), model=_loaded(model))

    def reset(self) -> None:
        self.engine.reset()

    def hear(self, chunks: Sequence[bytes]) -> list[str]:
        hits = [hit for chunk in chunks for hit in self.engine.feed(chunk)]
        return [hit.keyword for hit in [*hits, *self.engine.flush()]]


class Recognizer:
    def __init__(self, grammar: Path, model: Model = None) -> None:
        self.engine = edge.Recognizer(edge.Grammar.load(grammar), model=_loaded(model))

    def reset(self) -> None:
        self.engine.reset()

    def hear(self, chunks: Sequence[bytes]) -> list[Sentence]:
        heard = [utterance for chunk in chunks for utterance in self.engine.feed(chunk)]
        heard += self.engine.flush()
        return [Sentence(each.text, dict(each.slots)) for each in heard if each.text]


def _loaded(model: Model) -> edge.Model:
    return model if isinstance(model, edge.Model) else edge.Model.load(model)
