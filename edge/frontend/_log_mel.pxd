cimport cython
from libc.stdint cimport int16_t, int32_t

from edge.simd.kernels cimport FFT_SIZE, Kernels


@cython.final
cdef class LogMel:
    cdef const Kernels *kernels
    cdef const int32_t[::1] window_q15, twiddles_q15, weights_q12, log2_q8, gains_q8
    cdef const int32_t[:, ::1] bands
    cdef int hop, filled
    cdef int32_t emphasis_q15, previous  # the sample before the frame
    cdef int16_t frame[FFT_SIZE]

    cdef int emphasise(self, int16_t *out) noexcept nogil
    cdef void analyse(self, int16_t *out) noexcept nogil
