"""The kernels for x86-64 with AVX-512 VNNI."""
from libc.stdint cimport int8_t, int32_t


cdef extern from "vnni.h" nogil:
    void matmul(const int8_t *packed, const int8_t *x, int frames, int inputs, int outputs,
                int32_t *sums)


include "loops.pxi"
