/* The few vector operations that C's operators cannot spell, for AVX2 and for NEON.
 * LANES_NAME is defined if this architecture has them. */
#pragma once

#include "base/span.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#define LANES_NAME "AVX2"
#define LANES_BYTES 32
#define LANES_TARGET __attribute__((target("avx2,f16c")))
#elif defined(__aarch64__)
#include <arm_neon.h>
#define LANES_NAME "NEON"
#define LANES_BYTES 16
#define LANES_TARGET
#endif

#ifdef LANES_NAME
#define LANES_INLINE LANES_TARGET __attribute__((always_inline)) static inline

/* A comparison gives the integer vector of the same layout, with -1 in each lane where it holds. */
typedef float floats __attribute__((vector_size(LANES_BYTES)));
typedef int32_t ints __attribute__((vector_size(LANES_BYTES)));
typedef uint32_t uints __attribute__((vector_size(LANES_BYTES)));
typedef double doubles __attribute__((vector_size(LANES_BYTES)));
typedef int64_t longs __attribute__((vector_size(LANES_BYTES)));

enum { FLOAT_LANES = LANES_BYTES / 4, DOUBLE_LANES = LANES_BYTES / 8 };

/* A value of the type from an address that need not be aligned. */
#define LOAD(type, from) (*(type *)memcpy(&(type){ 0 }, from, sizeof(type)))
#endif

#if defined(__x86_64__)

static inline bool lanes_supported(void)
{
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}

#define floats_min _mm256_min_ps
#define floats_max _mm256_max_ps
#define doubles_min _mm256_min_pd
#define doubles_max _mm256_max_pd
#define doubles_of_low_half(x) _mm256_cvtps_pd(_mm256_castps256_ps128(x))
#define doubles_of_high_half(x) _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))
#define floats_load_float16(from) _mm256_cvtph_ps(LOAD(__m128i, from))
#define ints_load_int8(from) ((ints)_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(LOAD(int64_t, from))))
#define ints_load_uint8(from) ((ints)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(LOAD(int64_t, from))))
#define ints_load_int16(from) ((ints)_mm256_cvtepi16_epi32(LOAD(__m128i, from)))
#define ints_load_uint16(from) ((ints)_mm256_cvtepu16_epi32(LOAD(__m128i, from)))

#elif defined(__aarch64__)

static inline bool lanes_supported(void)
{
    return true;
}

#define floats_min vminq_f32
#define floats_max vmaxq_f32
#define doubles_min vminq_f64
#define doubles_max vmaxq_f64
#define doubles_of_low_half(x) vcvt_f64_f32(vget_low_f32(x))
#define doubles_of_high_half(x) vcvt_high_f64_f32(x)
#define floats_load_float16(from) vcvt_f32_f16(vreinterpret_f16_u16(LOAD(uint16x4_t, from)))
#define ints_load_int8(from) ((ints)vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(LOAD(uint32_t, from))))))
#define ints_load_uint8(from) ((ints)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(LOAD(uint32_t, from))))))
#define ints_load_int16(from) ((ints)vmovl_s16(LOAD(int16x4_t, from)))
#define ints_load_uint16(from) ((ints)vmovl_u16(LOAD(uint16x4_t, from)))

#endif
