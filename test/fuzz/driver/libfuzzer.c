/* Gives libFuzzer the target that FUZZ_TARGET names. */
#define FUZZ_DRIVER
#include "base/log.h"
#include "test/fuzz/fuzz.h"

fuzz_target LLVMFuzzerTestOneInput;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fuzz_target *target;
    if (!target && !(getenv("FUZZ_TARGET") && (target = fuzz_find(getenv("FUZZ_TARGET"))))) {
        log_error("FUZZ_TARGET must name a file of test/fuzz/");
        exit(EXIT_FAILURE);
    }
    return target(data, size);
}
