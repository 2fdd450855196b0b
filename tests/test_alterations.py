"""What a device does to the sound must not change what is heard."""

import pytest

from benchmarks.rooms.faults import ALTERATIONS, hiss, pcm
from edge import Grammar, KeywordSpotter, Recognizer


@pytest.fixture(params=ALTERATIONS)
def altered(request, clip):
    def alter(name):
        sound = clip(name) / 2
        return pcm(ALTERATIONS[request.param](sound + hiss(sound, 0.03)))

    return alter


def test_the_keyword_is_heard_once(altered, clip):
    spotter, audio = KeywordSpotter(["hey computer"]), altered("hey-computer.wav")
    (hit,) = spotter.feed(audio) + spotter.flush()
    added = (len(audio) - len(clip("hey-computer.wav"))) / 16000
    assert hit.start - added == pytest.approx(1.47, abs=0.2)


@pytest.fixture(scope="module")
def texts(request):
    recognizer = Recognizer(Grammar.load(request.config.rootpath / "examples/menu.gram"))
    return lambda audio: [u.text for u in recognizer.feed(audio) + recognizer.flush() if u.text]


def test_the_commands_are_the_same(altered, clip, texts):
    assert texts(altered("menu.wav")) == texts(clip("menu.wav")) != []
