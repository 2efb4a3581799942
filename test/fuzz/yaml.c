/* Settings in YAML. */
#include "test/fuzz/fuzz.h"
#include "test/fuzz/log_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_log_file("hparams.yaml", data, size);
}
