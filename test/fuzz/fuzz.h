/* Each test/fuzz/NAME.c defines this. Its inputs are kept in test/fuzz/corpus/NAME/. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
