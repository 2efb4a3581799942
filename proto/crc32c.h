/* CRC-32C (Castagnoli), by the processor's own instruction where it has one. */
#pragma once

#include "base/span.h"

/* The checksum of what gave `crc`, followed by `bytes`. Start with 0. */
uint32_t crc32c_extend(uint32_t crc, struct span bytes);

/* The same by table, on any processor. */
uint32_t crc32c_extend_portably(uint32_t crc, struct span bytes);

/* Whether crc32c_extend uses an instruction here. */
bool crc32c_is_accelerated(void);
