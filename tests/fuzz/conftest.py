"""EDGEVOICE_FUZZ=N makes every test here N times as long. Each seed always gives the same input."""

import os
import random
import signal
import sys
import traceback

import pytest

from edge.errors import InputError

SCALE = float(os.environ.get("EDGEVOICE_FUZZ", 1))
HANG_S = 30  # of CPU, for one input


class Hang(BaseException):
    pass


@pytest.fixture
def fuzz(monkeypatch):
    """Calls `attempt(rng)` for `count` seeds. It may refuse its input, and fail in no other way."""

    def hang(*_):
        raise Hang

    def run(attempt, count):
        finds, accepted = {}, 0

        def note(error):
            place = traceback.extract_tb(error.__traceback__)[-1:]
            story = f"seed {seed}: " + "".join(traceback.format_exception(error, limit=-3))
            finds.setdefault((type(error), repr(place)), story)

        # A failed bounds check in a function that cannot raise.
        monkeypatch.setattr(sys, "unraisablehook", lambda lost: note(lost.exc_value))
        for seed in range(round(count * SCALE)):
            os.write(2, b"\rseed %d " % seed)  # all that is left if the process dies
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_S)
            try:
                attempt(random.Random(seed))
                accepted += 1
            except InputError:
                pass
            except (Exception, Hang) as error:
                note(error)
        if finds:
            pytest.fail("\n".join(finds.values()), pytrace=False)
        assert accepted, "every input was refused, so nothing behind the first check was tried"

    previous = signal.signal(signal.SIGVTALRM, hang)
    yield run
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)
