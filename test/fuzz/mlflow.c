/* Each file of a run in MLflow's file store. */
#include "test/fuzz/fuzz.h"
#include "test/fuzz/log_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_log_file("metrics/loss", data, size) || fuzz_log_file("params/rate", data, size) ||
           fuzz_log_file("meta.yaml", data, size);
}
