/* The loops of loops.pxi that GCC vectorises badly for ARM, or not at all. Each does as many
 * elements as fill its vectors and returns their number; loops.pxi does the rest. */
#define NEON_LOOPS
#include <arm_neon.h>
#include <stdint.h>

/* A factor in Q15 as a whole part and a fraction, because 1.0 does not fit Q31. */
typedef struct { int32x4_t whole, fraction_q31; } factor;

static inline factor load_factor(const int32_t *w_q15) {
    int32x4_t w = vld1q_s32(w_q15);
    return (factor){vshrq_n_s32(w, 15), vandq_s32(vshlq_n_s32(w, 16), vdupq_n_s32(INT32_MAX))};
}

static inline int32x4_t times(int32x4_t a, factor w) {
    return vmlaq_s32(vqrdmulhq_s32(a, w.fraction_q31), a, w.whole);
}

static inline int neon_butterflies(const int32_t *z, const int32_t *w, int half, int32_t *out) {
    for (const int32_t *end = z + half; z != end; z += 4, w += 4, out += 8) {
        int32x4_t re = vld1q_s32(z), other_re = vld1q_s32(z + half);
        int32x4_t im = vld1q_s32(z + 2 * half), other_im = vld1q_s32(z + 3 * half);
        int32x4_t a = vsubq_s32(re, other_re), b = vsubq_s32(im, other_im);
        factor cosine = load_factor(w), sine = load_factor(w + half);
        int32x4x2_t res = {{vaddq_s32(re, other_re), vsubq_s32(times(a, cosine), times(b, sine))}};
        int32x4x2_t ims = {{vaddq_s32(im, other_im), vaddq_s32(times(a, sine), times(b, cosine))}};
        vst2q_s32(out, res);
        vst2q_s32(out + 2 * half, ims);
    }
    return half;
}

static inline int neon_powers(const int32_t *re, const int32_t *im, int count, uint64_t *power) {
    int n = 0;
#pragma GCC unroll 4
    for (; n + 2 <= count; n += 2) {
        int32x2_t a = vld1_s32(re + n), b = vld1_s32(im + n);
        int64x2_t squares = vmlal_s32(vmull_s32(a, a), b, b);
        vst1q_u64(power + n, vshrq_n_u64(vreinterpretq_u64_s64(squares), 8));
    }
    return n;
}

static inline int neon_depthwise(const int8_t *weights, const int16_t *x, int taps, int width,
                                 int32_t *sums) {
    long n = 0;
    for (; n + 16 <= width; n += 16) {
        int32x4_t total[4] = {vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0), vdupq_n_s32(0)};
        for (long tap = 0, at = n; tap < taps; tap++, at += width)
            for (int half = 0; half < 2; half++) {
                int16x8_t w = vmovl_s8(vld1_s8(weights + at + 8 * half));
                int16x8_t in = vld1q_s16(x + at + 8 * half);
                int32x4_t *pair = total + 2 * half;
                pair[0] = vmlal_s16(pair[0], vget_low_s16(w), vget_low_s16(in));
                pair[1] = vmlal_s16(pair[1], vget_high_s16(w), vget_high_s16(in));
            }
        for (int part = 0; part < 4; part++) vst1q_s32(sums + n + 4 * part, total[part]);
    }
    return n;
}

static inline int16x4_t requantize_four(const int32_t *sums, const int32_t *bias,
                                        const int32_t *scale_q24, int16x4_t residual) {
    int32x4_t sum = vaddq_s32(vld1q_s32(sums), vld1q_s32(bias)), scale = vld1q_s32(scale_q24);
    int32x2_t low = vrshrn_n_s64(vmull_s32(vget_low_s32(sum), vget_low_s32(scale)), 24);
    int32x2_t high = vrshrn_n_s64(vmull_s32(vget_high_s32(sum), vget_high_s32(scale)), 24);
    return vqmovn_s32(vaddw_s16(vcombine_s32(low, high), residual));
}

/* The bounds lie within int16, so saturating to that first changes nothing. */
static inline int neon_requantize(const int32_t *sums, const int32_t *bias,
                                  const int32_t *scale_q24, const int16_t *residual, int width,
                                  int16_t low, int16_t high, int16_t *out) {
    long n = 0;
    for (; n + 8 <= width; n += 8, sums += 8, bias += 8, scale_q24 += 8) {
        int16x8_t rest = vld1q_s16(residual + n);
        int16x4_t first = requantize_four(sums, bias, scale_q24, vget_low_s16(rest));
        int16x4_t second = requantize_four(sums + 4, bias + 4, scale_q24 + 4, vget_high_s16(rest));
        int16x8_t value = vmaxq_s16(vcombine_s16(first, second), vdupq_n_s16(low));
        vst1q_s16(out + n, vminq_s16(value, vdupq_n_s16(high)));
    }
    return n;
}

/* `to[n] = from[reversed[n]]` for 256 elements, as 4 by 4 transposes: an index's top two bits
 * change places with its bottom two. */
static inline int neon_reverse(const int32_t *from, const int32_t *reversed, int32_t *to) {
    for (int n = 0; n < 64; n += 4) {
        const int32_t *row = from + reversed[n];
        int32x4x2_t even = vzipq_s32(vld1q_s32(row), vld1q_s32(row + 64));
        int32x4x2_t odd = vzipq_s32(vld1q_s32(row + 128), vld1q_s32(row + 192));
        int32x4x2_t low = vzipq_s32(even.val[0], odd.val[0]);
        int32x4x2_t high = vzipq_s32(even.val[1], odd.val[1]);
        vst1q_s32(to + n, low.val[0]);
        vst1q_s32(to + n + 128, low.val[1]);
        vst1q_s32(to + n + 64, high.val[0]);
        vst1q_s32(to + n + 192, high.val[1]);
    }
    return 256;
}

/* There is no product of 64 bits, so the powers' halves are weighed apart. */
static inline int neon_weigh(const uint64_t *power, const int32_t *weights, int count,
                             uint64_t *energy) {
    if (count < 4) return 0;
    uint64x2_t low = vdupq_n_u64(0);
    uint32x4_t high = vdupq_n_u32(0);
    long n = 0;
    for (; n + 4 <= count; n += 4) {
        uint32x4x2_t halves = vld2q_u32((const uint32_t *)(power + n));
        uint32x4_t w = vreinterpretq_u32_s32(vld1q_s32(weights + n));
        low = vmlal_u32(low, vget_low_u32(halves.val[0]), vget_low_u32(w));
        low = vmlal_u32(low, vget_high_u32(halves.val[0]), vget_high_u32(w));
        high = vmlaq_u32(high, halves.val[1], w);
    }
    low = vaddq_u64(low, vshlq_n_u64(vpaddlq_u32(high), 32));
    *energy += vgetq_lane_u64(low, 0) + vgetq_lane_u64(low, 1);
    return n;
}
