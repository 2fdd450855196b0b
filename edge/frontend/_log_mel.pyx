"""Streams 16 kHz samples into log mel energies: framing, spectrum, filterbank, logarithm."""
cimport cython
from libc.stdint cimport int16_t, int32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from edge.simd.kernels cimport BINS, FFT_SIZE, table_of

import numpy as np


cdef extern from * nogil:
    int __builtin_clzll(unsigned long long x)


@cython.final
cdef class LogMel:
    """Frame n ends at sample (n + 1) * hop; the stream starts after zeros."""

    def __init__(self, tables, kernels):
        self.kernels = table_of(kernels)
        self.window_q15, self.twiddles_q15 = tables.window_q15, tables.twiddles_q15
        self.bands, self.weights_q12 = tables.bands, tables.weights_q12
        self.log2_q8, self.gains_q8, self.hop = tables.log2_q8, tables.gains_q8, tables.hop
        self.emphasis_q15 = tables.emphasis_q15
        self.reset()

    def reset(self):
        self.previous = 0
        memset(self.frame, 0, sizeof(self.frame))
        self.filled = self.window_q15.shape[0] - self.hop

    def feed(self, const int16_t[::1] pcm not None):
        """log2 of each band's energy, in Q8, for each frame that `pcm` completes."""
        cdef int length = self.window_q15.shape[0], overlap = length - self.hop
        cdef Py_ssize_t used = 0, count, done = 0
        result = np.empty(((self.filled - overlap + pcm.shape[0]) // self.hop,
                           self.bands.shape[0]), np.int16)
        cdef int16_t[:, ::1] out = result
        with nogil:
            while used < pcm.shape[0]:
                count = min(length - self.filled, pcm.shape[0] - used)
                memcpy(self.frame + self.filled, &pcm[used], 2 * count)
                used += count
                self.filled += count
                if self.filled == length:
                    self.analyse(&out[done, 0])
                    done += 1
                    self.previous = self.frame[self.hop - 1]
                    memmove(self.frame, self.frame + self.hop, 2 * overlap)
                    self.filled = overlap
        return result

    cdef int emphasise(self, int16_t *out) noexcept nogil:
        # x[n] - a * x[n - 1], which is under 2**31 in Q15, with as many bits as fit int16.
        # Returns the shift to the right that this took.
        cdef int32_t wide[FFT_SIZE]
        cdef int32_t bits = 0, a_q15 = self.emphasis_q15
        cdef int n, shift = 0, length = self.window_q15.shape[0]
        wide[0] = self.frame[0] * 32768 - a_q15 * self.previous
        for n in range(1, length):
            wide[n] = self.frame[n] * 32768 - a_q15 * self.frame[n - 1]
        for n in range(length):
            bits |= wide[n] ^ (wide[n] >> 31)
        while bits >> shift > 32767:
            shift += 1
        for n in range(length):
            out[n] = <int16_t>(wide[n] >> shift)
        return shift - 15 if bits else 0

    cdef void analyse(self, int16_t *out) noexcept nogil:
        cdef uint64_t power[BINS]
        cdef uint64_t energies[BINS]
        cdef int16_t emphasised[FFT_SIZE]
        cdef int band, zeros
        cdef int shift = self.emphasise(emphasised) if self.emphasis_q15 else 0
        shift += self.kernels.power_spectrum(
            &emphasised[0] if self.emphasis_q15 else &self.frame[0], self.window_q15.shape[0],
            &self.window_q15[0], &self.twiddles_q15[0], power)
        self.kernels.filterbank(power, &self.bands[0, 0], self.bands.shape[0],
                                &self.weights_q12[0], energies)
        for band in range(self.bands.shape[0]):
            zeros = __builtin_clzll(energies[band])
            out[band] = <int16_t>((63 - zeros + 2 * shift) * 256 + self.gains_q8[band]
                                  + self.log2_q8[(energies[band] << zeros >> 55) & 255])
