#include "proto/crc32c.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
#define HAS_INSTRUCTION() __builtin_cpu_supports("sse4.2")
#define ADD_8_BYTES _mm_crc32_u64
#define ADD_4_BYTES _mm_crc32_u32
#define ADD_1_BYTE _mm_crc32_u8
#elif defined(__aarch64__)
#include <sys/auxv.h>
#define HAS_INSTRUCTION() (getauxval(AT_HWCAP) & HWCAP_CRC32)
/* Before version 16, clang's <arm_acle.h> hides these unless the whole file is built for them. */
#ifdef __clang__
#define WITH_INSTRUCTION __attribute__((target("crc")))
#define ADD_8_BYTES __builtin_arm_crc32cd
#define ADD_4_BYTES __builtin_arm_crc32cw
#define ADD_1_BYTE __builtin_arm_crc32cb
#else
#include <arm_acle.h>
#define WITH_INSTRUCTION __attribute__((target("+crc")))
#define ADD_8_BYTES __crc32cd
#define ADD_4_BYTES __crc32cw
#define ADD_1_BYTE __crc32cb
#endif
#else
#define HAS_INSTRUCTION() false
#endif

#define REFLECTED_POLYNOMIAL 0x82f63b78u

uint32_t crc32c_extend_portably(uint32_t crc, struct span bytes)
{
    static uint32_t table[256];
    if (!table[1]) {
        for (uint32_t byte = 0; byte < 256; byte++) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; bit++)
                table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * REFLECTED_POLYNOMIAL;
        }
    }
    crc = ~crc;
    for (size_t i = 0; i < bytes.len; i++)
        crc = table[(crc ^ (unsigned char)bytes.ptr[i]) & 0xff] ^ crc >> 8;
    return ~crc;
}

#ifdef WITH_INSTRUCTION

WITH_INSTRUCTION static uint32_t extend_by_instruction(uint32_t crc, struct span bytes)
{
    const char *at = bytes.ptr;
    size_t left = bytes.len;
    crc = ~crc;
    for (uint64_t word; left >= 8; at += 8, left -= 8) {
        memcpy(&word, at, 8);
        crc = (uint32_t)ADD_8_BYTES(crc, word);
    }
    if (left >= 4) {
        uint32_t word;
        memcpy(&word, at, 4);
        crc = ADD_4_BYTES(crc, word);
        at += 4;
        left -= 4;
    }
    for (; left; at++, left--)
        crc = ADD_1_BYTE(crc, (unsigned char)*at);
    return ~crc;
}

#else
#define extend_by_instruction crc32c_extend_portably
#endif

bool crc32c_is_accelerated(void)
{
    return HAS_INSTRUCTION();
}

uint32_t crc32c_extend(uint32_t crc, struct span bytes)
{
    static uint32_t (*extend)(uint32_t, struct span);
    if (!extend)
        extend = crc32c_is_accelerated() ? extend_by_instruction : crc32c_extend_portably;
    return extend(crc, bytes);
}
