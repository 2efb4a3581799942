/* Sixteen bytes at a time, for the readers of text. The compiler picks the instructions. */
#pragma once

#include <stdint.h>
#include <string.h>

typedef signed char byte_lanes __attribute__((vector_size(16)));

static inline byte_lanes bytes_at(const char *at)
{
    byte_lanes bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* The first lane in which a comparison held, or 16. */
static inline size_t bytes_first(byte_lanes held)
{
    uint64_t halves[2];
    memcpy(halves, &held, sizeof halves);
    if (halves[0])
        return (size_t)__builtin_ctzll(halves[0]) / 8;
    return halves[1] ? 8 + (size_t)__builtin_ctzll(halves[1]) / 8 : sizeof held;
}
