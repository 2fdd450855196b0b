# The hot loops, as one table of functions for each instruction set. All give the same bits.
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int8_t, int16_t, int32_t, uint32_t, uint64_t

cdef enum:
    FFT_SIZE = 512
    BINS = 256  # 0 Hz up to, but without, half the sample rate
    STAGES = 8
    GAUSSIANS = 64  # in a tile
    INDEX_BITS = 12  # of a Gaussian in its codebook
    LONGEST = 16  # steps in one phone of a keyword


ctypedef struct Paths:  # through one phone: a ring, with a place for each step of entry
    int32_t before[LONGEST]  # the cost of the phones before this one
    int32_t within[LONGEST]  # the sum of this one's steps


ctypedef struct Visit:  # to one phone, in one step
    int32_t phone
    int32_t entry  # the cost of the path that enters now
    int32_t cost  # of this step
    int32_t best  # the result: the best path's cost times LONGEST, plus its length less 1


ctypedef struct Kernels:
    int (*power_spectrum)(const int16_t *pcm, int length, const int32_t *window_q15,
                          const int32_t *twiddles_q15, uint64_t *power) noexcept nogil
    void (*filterbank)(const uint64_t *power, const int32_t *bands, int count,
                       const int32_t *weights_q12, uint64_t *energies) noexcept nogil
    void (*narrow)(const int16_t *x, int count, int8_t *out) noexcept nogil
    void (*matmul)(const int8_t *packed, const int8_t *x, int frames, int inputs, int outputs,
                   int32_t *sums) noexcept nogil
    void (*depthwise)(const int8_t *weights, const int16_t *x, int taps, int width,
                      int32_t *sums) noexcept nogil
    void (*requantize)(const int32_t *sums, const int32_t *bias, const int32_t *scale_q24,
                       const int16_t *residual, int width, int32_t low, int32_t high,
                       int16_t *out) noexcept nogil
    void (*normalise)(const int16_t *x, int width, int16_t *out) noexcept nogil
    void (*lengthen)(Paths *paths, Visit *visits, int count, const int32_t *shares_q8,
                     const int32_t *tails) noexcept nogil


ctypedef struct ScoringKernels:
    void (*distances)(const int8_t *tile, const int16_t *x, int dimensions,
                      const int32_t *constants_q7, int32_t *costs_q7) noexcept nogil
    void (*cheapest)(const int32_t *costs, int count, int wanted, uint32_t *found) noexcept nogil
    void (*requantize_twice)(const int32_t *sums, const int32_t *bias, const int32_t *scale_q31,
                             const int32_t *shifts, int32_t zero, int width, int32_t low,
                             int32_t high, int16_t *out) noexcept nogil


cdef inline const Kernels *table_of(module) except NULL:
    return <const Kernels *>PyCapsule_GetPointer(module.table, b"edge.simd.Kernels")


cdef inline const ScoringKernels *scoring_table_of(module) except NULL:
    return <const ScoringKernels *>PyCapsule_GetPointer(module.scoring_table,
                                                        b"edge.simd.ScoringKernels")
