import itertools

import numpy as np
import pytest

from edge.audio._decimator import Decimator


def decimated(chunks, factor, channels, integers=False):
    decimator = Decimator(factor, channels)
    data = b"".join([*(decimator.feed(chunk, integers) for chunk in chunks), decimator.flush()])
    return np.frombuffer(data, np.float32).reshape(-1, channels)


@pytest.mark.parametrize("size", [0, 1, 4, 97, 864, 3001])
@pytest.mark.parametrize(("factor", "channels"), [(2, 1), (3, 1), (3, 2), (3, 5), (6, 8)])
def test_it_matches_a_plain_convolution_in_any_chunks(factor, channels, size):
    rng, half = np.random.default_rng(size), 16 * factor
    frames = rng.integers(-32768, 32768, (size, channels), np.int16)
    taps = np.sinc(np.arange(-half, half + 1) / factor) * np.kaiser(2 * half + 1, 7)
    padded = np.pad(frames / 32768 / taps.sum(), ((0, 1), (0, 0)))
    twin = np.stack([np.convolve(x, taps)[half : half + size : factor] for x in padded.T], axis=1)
    whole = decimated([(frames / np.float32(32768)).tobytes()], factor, channels)
    np.testing.assert_allclose(whole, twin, atol=1e-6)
    cuts = [0, *sorted(rng.integers(0, size + 1, 40)), size]
    chunks = [frames[a:b].tobytes() for a, b in itertools.pairwise(cuts)]
    np.testing.assert_array_equal(decimated(chunks, factor, channels, True), whole)


@pytest.mark.parametrize("factor", [2, 3, 6])
def test_the_pass_band_and_the_stop_band(factor):
    def gain_db(hertz):
        tone = np.sin(2 * np.pi * hertz * np.arange(1100 * factor) / (16000 * factor))
        out = decimated([tone.astype(np.float32).tobytes()], factor, 1)[150:950]
        return 10 * np.log10(2 * np.mean(out**2))

    assert max(abs(gain_db(hertz)) for hertz in (100, 3000, 6900)) < 0.01
    assert max(gain_db(hertz) for hertz in range(9200, 8000 * factor, 300)) < -70


@pytest.mark.parametrize(("factor", "channels"), [(1, 1), (7, 1), (3, 0), (3, 9)])
def test_sizes_out_of_range(factor, channels):
    with pytest.raises(ValueError, match="cannot divide"):
        Decimator(factor, channels)
