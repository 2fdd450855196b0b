import pytest

from edge.errors import EdgeVoiceError, import_extra


def test_a_missing_extra_is_told_from_a_broken_one(tmp_path, monkeypatch):
    (tmp_path / "broken_extra.py").write_text("raise ImportError('libportaudio.so.2 is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(EdgeVoiceError, match="does not load: libportaudio"):
        import_extra("broken_extra", "mic")
    with pytest.raises(EdgeVoiceError, match=r"not installed.*\[mic\]"):
        import_extra("absent_extra.part", "mic")
