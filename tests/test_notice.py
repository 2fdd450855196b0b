"""The shipped weights may be used commercially."""

import re

from tests.conftest import ROOT


def test_all_training_data_has_a_permissive_licence():
    entries = re.findall(r"^- .*(?:\n  .*)*", (ROOT / "NOTICE").read_text("utf-8"), re.MULTILINE)
    assert entries
    permissive = re.compile(r"CC BY|CC0|BSD|MIT|Apache|public domain")
    restrictive = re.compile(r"\b(?:NC|ND|SA|GPL)\b|(?i:non-?commercial|research only)")
    assert [
        each for each in entries if restrictive.search(each) or not permissive.search(each)
    ] == []
