/* vpdpbusd takes one unsigned side, so 128 is added to each weight and 128 times the sum of the
 * inputs is taken off. Weights are packed as in tiles.pxi. */
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define MOST_FRAMES 8
#define UNROLLED _Pragma("GCC unroll 8")

static inline int32_t excess(const int8_t *x, int inputs) {
    __m512i total = _mm512_setzero_si512();
    for (long k = 0; k < inputs; k += 64) {
        __mmask16 inside = inputs - k >= 64 ? 0xFFFF : (1 << (inputs - k) / 4) - 1;
        __m512i in = _mm512_maskz_loadu_epi32(inside, x + k);
        total = _mm512_dpbusd_epi32(total, _mm512_set1_epi8(-128), in);
    }
    return _mm512_reduce_add_epi32(total);
}

/* 1 or 2 tiles of 16 outputs, for 1, 4 or 8 frames. With few frames, each sum is kept in parts, to
 * hide the latency. */
static inline __attribute__((always_inline)) void block(const int8_t *w, const int8_t *x, int tiles,
                                                        int frames, long inputs, long outputs,
                                                        const int32_t *extra, int32_t *sums) {
    const int parts = frames == 1 ? 4 : MOST_FRAMES / frames;
    __m512i total[2][MOST_FRAMES];
    UNROLLED for (int n = 0; n < frames * parts; n++)
        total[0][n] = total[1][n] = _mm512_set1_epi32(n % parts ? 0 : -extra[n / parts]);
    for (long k = 0; k < inputs; k += 4 * parts) {
        UNROLLED for (int part = 0; part < parts; part++) {
            __m512i weights[2];
            UNROLLED for (int t = 0; t < tiles; t++)
                weights[t] = _mm512_xor_si512(
                    _mm512_loadu_si512(w + 16 * (t * inputs + k) + 64 * part),
                    _mm512_set1_epi8(-128));
            UNROLLED for (int f = 0; f < frames; f++) {
                int32_t four;
                memcpy(&four, x + f * inputs + k + 4 * part, 4);
                __m512i in = _mm512_set1_epi32(four);
                /* GCC copies each sum to and fro around the intrinsic. */
                UNROLLED for (int t = 0; t < tiles; t++)
                    __asm__("vpdpbusd %2, %1, %0"
                            : "+v"(total[t][f * parts + part])
                            : "v"(weights[t]), "v"(in));
            }
        }
    }
    UNROLLED for (int t = 0; t < tiles; t++)
        UNROLLED for (int f = 0; f < frames; f++) {
            __m512i sum = total[t][f * parts];
            UNROLLED for (int part = 1; part < parts; part++)
                sum = _mm512_add_epi32(sum, total[t][f * parts + part]);
            _mm512_storeu_si512(sums + f * outputs + 16 * t, sum);
        }
}

static inline __attribute__((always_inline)) void blocks(const int8_t *w, const int8_t *x, int tiles,
                                                         int frames, long inputs, long outputs,
                                                         const int32_t *extra, int32_t *sums) {
    if (frames == MOST_FRAMES) {
        block(w, x, tiles, MOST_FRAMES, inputs, outputs, extra, sums);
        return;
    }
    int f = frames & 4;
    if (f) block(w, x, tiles, 4, inputs, outputs, extra, sums);
    for (; f < frames; f++)
        block(w, x + f * inputs, tiles, 1, inputs, outputs, extra + f, sums + f * outputs);
}

static void matmul(const int8_t *packed, const int8_t *x, int frames, int inputs, int outputs,
                   int32_t *sums) {
    for (; frames > 0; frames -= MOST_FRAMES) {
        int count = frames < MOST_FRAMES ? frames : MOST_FRAMES;
        int32_t extra[MOST_FRAMES];
        for (int f = 0; f < count; f++) extra[f] = excess(x + f * inputs, inputs);
        long first = 0;
        for (; first + 32 <= outputs; first += 32)
            blocks(packed + first * inputs, x, 2, count, inputs, outputs, extra, sums + first);
        if (first < outputs)
            blocks(packed + first * inputs, x, 1, count, inputs, outputs, extra, sums + first);
        x += count * inputs, sums += count * outputs;
    }
}
