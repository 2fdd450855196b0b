"""What recognition reports. Times are seconds since the stream began; confidences are 0 to 1."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    keyword: str
    start: float
    end: float
    confidence: float
    speaker: str | None = None  # an enrolled name


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    phones: int = 0
    cost: float = 0.0  # in nats: the sum of its phones' mean distances from the best phone
    worst: float = 0.0  # the largest of those
    confidence: float | None = None  # that this word was said, if the model can tell


@dataclass(frozen=True)
class Alternative:
    text: str
    confidence: float
    slots: dict[str, str]
    tags: list[str]


@dataclass(frozen=True)
class Utterance:
    """A rejected one has no text, slots, tags or words. Alternatives start with the best."""

    text: str
    start: float
    end: float
    confidence: float
    slots: dict[str, str]
    tags: list[str]
    words: tuple[Word, ...]
    alternatives: tuple[Alternative, ...]
    speaker: str | None = None  # an enrolled name


@dataclass(frozen=True)
class Refusal:
    """A keyword or a request that was heard in a voice that may not give it."""

    text: str
    start: float
    end: float
    speaker: str | None


@dataclass(frozen=True)
class Identity:
    name: str | None  # None for a stranger
    scores: dict[str, float]  # of every enrolled name
    speech: float  # the seconds of it that were heard


@dataclass(frozen=True)
class Turn:
    speaker: str
    start: float
    end: float
