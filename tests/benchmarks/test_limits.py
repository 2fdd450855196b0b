import sys

import pytest

from benchmarks.limits import refusals

# These two take seconds; the benchmark runs them.
QUICK = [name for name in refusals.CASES if name not in ("phones of a grammar", "SRGS parts")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize("name", QUICK)
def test_input_past_a_limit_gets_one_line_that_names_it_under_a_memory_cap(tmp_path, name):
    make, cause = refusals.CASES[name]
    status, message, _ = refusals.attempt(make, tmp_path)
    assert (status, message.count("\n")) == (2, 1), message
    assert cause in message
