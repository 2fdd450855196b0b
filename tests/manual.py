"""The commands and the programs that the README and the docs show."""

import re
import shlex

from tests.conftest import ROOT

PAGES = [
    path
    for pattern in ("*.md", "docs/*.md", "examples/*.md", "models/*/*.md")
    for path in sorted(ROOT.glob(pattern))
]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_BEFORE_A_COMMAND = re.compile(r"^\$ | && | \| |sudo (?:-u \w+ )?")


def blocks(*languages):
    """Each block in one of these languages, with its page's name."""
    return [
        (page.name, text)
        for page in PAGES
        for language, text in BLOCK.findall(page.read_text("utf-8"))
        if language in languages
    ]


def commands():
    """Each of EdgeVoice's command lines once, as words. A synopsis has no language."""
    lines = "".join(text for _, text in blocks("sh", "console")).replace("\\\n", "").splitlines()
    lines += re.findall(r"`(edgevoice .*?)`", (ROOT / "examples/README.md").read_text("utf-8"))
    found = (
        tuple(shlex.split(part, comments=True))
        for line in lines
        for part in _BEFORE_A_COMMAND.split(line)
        if re.match(r" *edgevoice[ -]", part)
    )
    return list(dict.fromkeys(found))
