# Every hot loop but the matrix product. Each kernel module includes this file after declaring
# `matmul`, and the compiler vectorises it for that module's instruction set.
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t, uint64_t

from edge.simd.kernels cimport BINS, FFT_SIZE, LONGEST, STAGES, Kernels, Paths, Visit


cdef extern from * nogil:
    """
    #ifndef NEON_LOOPS
    #define neon_butterflies(...) 0
    #define neon_powers(...) 0
    #define neon_reverse(...) 0
    #define neon_weigh(...) 0
    #define neon_depthwise(...) 0
    #define neon_requantize(...) 0
    #endif
    """
    # Each says how many elements it has done; see neon_loops.h.
    int neon_butterflies(...)
    int neon_powers(...)
    int neon_reverse(...)
    int neon_weigh(...)
    int neon_depthwise(...)
    int neon_requantize(...)

cdef enum:
    HALF = BINS // 2

cdef int32_t reversed_bits[BINS]
reversed_bits[:] = [int(f"{n:08b}"[::-1], 2) for n in range(BINS)]


cdef inline int32_t times_q15(int32_t a, int32_t w_q15) noexcept nogil:
    # round(a * w / 2**15) for |w| <= 2**15, in two halves so that 32-bit lanes suffice.
    return (a >> 15) * w_q15 + (((a & 0x7FFF) * w_q15 + 0x4000) >> 15)


cdef inline void butterflies(const int32_t *z, const int32_t *w, int32_t *out) noexcept nogil:
    # One stage of a constant-geometry FFT. An array is its real parts, then its imaginary parts.
    cdef int n
    cdef int32_t re, im
    for n in range(neon_butterflies(z, w, HALF, out), HALF):
        out[2 * n] = z[n] + z[n + HALF]
        out[BINS + 2 * n] = z[BINS + n] + z[BINS + n + HALF]
        re = z[n] - z[n + HALF]
        im = z[BINS + n] - z[BINS + n + HALF]
        out[2 * n + 1] = times_q15(re, w[n]) - times_q15(im, w[HALF + n])
        out[BINS + 2 * n + 1] = times_q15(re, w[HALF + n]) + times_q15(im, w[n])


cdef inline void reverse(const int32_t *x, int32_t *out) noexcept nogil:
    cdef int n
    for n in range(neon_reverse(x, &reversed_bits[0], out), BINS):
        out[n] = x[reversed_bits[n]]


cdef int power_spectrum(const int16_t *pcm, int length, const int32_t *window_q15,
                        const int32_t *twiddles_q15, uint64_t *power) noexcept nogil:
    # A frame, loud or quiet, is shifted to 21 bits once, so no stage scales down: a window that
    # sums to at most 256 adds 8 bits, and the last step one. Returns that shift to the right;
    # `power` is |DFT * length / 2**shift|**2 / 64.
    cdef int32_t a[FFT_SIZE]
    cdef int32_t b[FFT_SIZE]
    cdef int32_t mirrored[FFT_SIZE]
    cdef int32_t total = 0, bits = 0, re, im, odd_re, odd_im
    cdef int n, shift = -21
    for n in range(length):
        total += pcm[n]
    for n in range(length):
        a[n] = pcm[n] * length - total  # exactly without its mean
        bits |= -a[n] if a[n] < 0 else a[n]
    while bits:
        bits >>= 1
        shift += 1
    cdef int up = max(-shift, 0), down = max(shift, 0)
    for n in range(length):
        b[n] = times_q15(<int32_t>(<uint32_t>a[n] << up) >> down, window_q15[n])
    for n in range(length, FFT_SIZE):
        b[n] = 0
    for n in range(BINS):  # even samples are the real parts of a transform of half the size
        a[n] = b[2 * n]
        a[BINS + n] = b[2 * n + 1]
    for n in range(STAGES // 2):
        butterflies(a, twiddles_q15 + 2 * n * BINS, b)
        butterflies(b, twiddles_q15 + (2 * n + 1) * BINS, a)
    reverse(a, b)
    reverse(a + BINS, b + BINS)
    mirrored[0], mirrored[BINS] = b[0], b[BINS]
    for n in range(1, BINS):
        mirrored[n] = b[BINS - n]
        mirrored[BINS + n] = b[FFT_SIZE - n]
    cdef const int32_t *w = twiddles_q15 + STAGES * BINS
    for n in range(BINS):
        odd_re = b[BINS + n] + mirrored[BINS + n]
        odd_im = mirrored[n] - b[n]
        a[n] = b[n] + mirrored[n] + times_q15(odd_re, w[n]) - times_q15(odd_im, w[BINS + n])
        a[BINS + n] = (b[BINS + n] - mirrored[BINS + n]
                       + times_q15(odd_re, w[BINS + n]) + times_q15(odd_im, w[n]))
    for n in range(neon_powers(a, a + BINS, BINS, power), BINS):
        re, im = a[n], a[BINS + n]
        power[n] = <uint64_t>(<int64_t>re * re + <int64_t>im * im) >> 8
    return shift


cdef void filterbank(const uint64_t *power, const int32_t *bands, int count,
                     const int32_t *weights_q12, uint64_t *energies) noexcept nogil:
    # A band is its first bin and its count of bins. By Parseval's theorem all bins together stay
    # under 2**51.
    cdef const uint64_t *bins
    cdef uint64_t energy
    cdef int band, n, size
    for band in range(count):
        bins, size, energy = power + bands[2 * band], bands[2 * band + 1], 1
        for n in range(neon_weigh(bins, weights_q12, size, &energy), size):
            energy += bins[n] * <uint64_t>weights_q12[n]
        energies[band] = energy
        weights_q12 += size


cdef void narrow(const int16_t *x, int count, int8_t *out) noexcept nogil:
    cdef int n
    for n in range(count):
        out[n] = <int8_t>x[n]


cdef void depthwise(const int8_t *weights, const int16_t *x, int taps, int width,
                    int32_t *sums) noexcept nogil:
    cdef int n, _tap, done = neon_depthwise(weights, x, taps, width, sums)
    for n in range(done, width):
        sums[n] = 0
    for _tap in range(taps):
        for n in range(done, width):
            sums[n] += <int32_t><int16_t>weights[n] * x[n]
        weights += width
        x += width


cdef void requantize(const int32_t *sums, const int32_t *bias, const int32_t *scale_q24,
                     const int16_t *residual, int width, int32_t low, int32_t high,
                     int16_t *out) noexcept nogil:
    # Halves round up. The unsigned shift keeps the same low 32 bits, and AVX2 has no signed one.
    cdef int n, done = neon_requantize(sums, bias, scale_q24, residual, width, low, high, out)
    cdef int32_t value
    for n in range(done, width):
        value = <int32_t>(<uint64_t>(<int64_t>(sums[n] + bias[n]) * scale_q24[n] + 0x800000) >> 24)
        value += residual[n]
        value = low if value < low else value
        out[n] = <int16_t>(high if value > high else value)


cdef inline uint32_t square_root(uint32_t x) noexcept nogil:
    cdef uint32_t root = 0, trial
    cdef int bit
    for bit in range(15, -1, -1):
        trial = root | (<uint32_t>1 << bit)
        root = trial if trial * trial <= x else root
    return root


cdef void normalise(const int16_t *x, int width, int16_t *out) noexcept nogil:
    # x / rms(x) in Q8. No element is above sqrt(width) <= 64 times the rms, so products fit.
    cdef uint64_t energy = 0
    cdef int n
    for n in range(width):
        energy += <uint32_t>(x[n] * x[n])
    cdef int32_t gain_q16 = (1 << 24) // (square_root(<uint32_t>(energy // width)) + 1)
    for n in range(width):
        out[n] = <int16_t>((x[n] * gain_q16 + 0x8000) >> 16)


cdef void lengthen(Paths *paths, Visit *visits, int count, const int32_t *shares_q8,
                   const int32_t *tails) noexcept nogil:
    # Adds a step to every path through each visited phone. For each place in the ring, `tails` has
    # the cost of its path's length times LONGEST, plus that length less 1.
    cdef int32_t share_q8[LONGEST]
    cdef int32_t tail[LONGEST]
    cdef int32_t kept[LONGEST]
    cdef int32_t entry, cost, before, within, best
    cdef Paths *phone
    cdef int visit, n
    for n in range(LONGEST):
        share_q8[n], tail[n] = shares_q8[n], tails[n]
        kept[n] = -1 if tails[n] & (LONGEST - 1) else 0
    for visit in range(count):
        phone, entry, cost = paths + visits[visit].phone, visits[visit].entry, visits[visit].cost
        best = 0x7FFFFFFF
        for n in range(LONGEST):
            before = (phone.before[n] & kept[n]) | (entry & ~kept[n])
            within = (phone.within[n] & kept[n]) + cost
            phone.before[n], phone.within[n] = before, within
            before = (before + (within * share_q8[n] >> 8)) * LONGEST + tail[n]
            best = before if before < best else best
        visits[visit].best = best


cdef Kernels kernels = Kernels(power_spectrum, filterbank, narrow, matmul, depthwise, requantize,
                               normalise, lengthen)
table = PyCapsule_New(&kernels, b"edge.simd.Kernels", NULL)
name = __name__.rpartition("._")[2]

include "scoring.pxi"
