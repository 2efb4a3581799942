/* Each test/fuzz/NAME.c defines LLVMFuzzerTestOneInput, and keeps its inputs in test/fuzz/corpus/NAME/.
 *
 * The targets enrol themselves, so one program holds them all: `./dev fuzz` picks one for libFuzzer, and
 * the unit tests replay every kept input. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int fuzz_target(const uint8_t *data, size_t size);

void fuzz_enrol(const char *file, fuzz_target *target);
fuzz_target *fuzz_find(const char *name); /* or NULL */

#ifndef FUZZ_DRIVER
static fuzz_target LLVMFuzzerTestOneInput;

__attribute__((constructor)) static void enrol_target(void)
{
    fuzz_enrol(__BASE_FILE__, LLVMFuzzerTestOneInput);
}
#endif
