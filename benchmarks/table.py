"""The targets, and the table that holds the figures against them."""

from __future__ import annotations

from typing import TypeAlias

from benchmarks.systems import PRODUCT
from edge.errors import import_extra

Rows: TypeAlias = dict[str, dict[str, float]]  # figure -> system -> value

TARGETS = {
    "listening, alexa: CPU against the fastest peer": 0.5,
    "digits: CPU against the fastest peer": 0.2,
    "names: CPU against the fastest peer": 0.2,
    "wake: missed": 0.20,
    "wake: false alarms": 4,
    "digits: clean word error": 0.015,
    "digits: car word error": 0.04,
    "digits: kitchen word error": 0.04,
    "digits: babble word error": 0.15,
    "telephone: error": 0.10,
    "names: error": 0.025,
    "names: strangers accepted": 0.03,
    "commands: error": 0.09,
    "acoustic model: MB": 3,
    "memory while listening: MB": 10,
    "100 keywords: CPU against one": 1.5,
    "spot: ms more to start": 100,
    "spot, a word outside the lexicon: ms more to start": 100,
    "hiss: CPU against speech": 1 / 3,
    "room tone, the median room: CPU against speech": 1 / 3,
    "speakers: equal error": 0.03,
    "speakers: owners refused": 0.10,
    "speakers: impostors accepted": 0.01,
    "verification: CPU against the fastest peer": 0.25,
    "speaker model: MB": 1.5,
    "tags: error": 0.02,
    "conversations: diarization error": 0.10,
}


def cpu_rows(name: str, times: dict[str, float]) -> Rows:
    rows = {f"{name}: CPU, ms a second": times}
    if peers := [time for system, time in times.items() if system != PRODUCT]:
        rows[f"{name}: CPU against the fastest peer"] = {PRODUCT: times[PRODUCT] / min(peers)}
    return rows


def missed(rows: Rows) -> list[str]:
    return [name for name in rows if name in TARGETS and rows[name][PRODUCT] > TARGETS[name]]


def markdown(rows: Rows) -> str:
    lines = []
    for name, values in rows.items():
        peers = [f"{peer} {_show(name, values[peer])}" for peer in values if peer != PRODUCT]
        target = f"at most {_show(name, TARGETS[name])}" if name in TARGETS else ""
        verdict = "MISSED" if name in missed(rows) else "met" if target else ""
        lines.append([name, _show(name, values[PRODUCT]), "; ".join(peers), target, verdict])
    headers = ["Figure", PRODUCT, "Peers", "Target", "Result"]
    tabulate = import_extra("tabulate", "bench").tabulate
    return str(tabulate(lines, headers, "github", disable_numparse=True))


def _show(name: str, value: float) -> str:
    if name.endswith(("missed", "error", "accepted", "refused")):
        return f"{value:.1%}"
    return f"{value:.0f}" if name.endswith("alarms") else f"{value:.2f}"
