#include "streams/runs/tag.h"

#include "test/unit/unit.h"

enum { FILES = 4, SAMPLES = 6, STEPS = 20 };

struct logs {
    struct log_file files[FILES];
    int64_t steps[FILES][SAMPLES];
};

/* The rule, as it reads for files that are taken one after another: which file's sample each step has. */
static void apply_in_order(const struct logs *logs, int owners[STEPS])
{
    for (size_t step = 0; step < STEPS; step++)
        owners[step] = -1;
    for (int file = 0; file < FILES; file++) {
        for (size_t i = 0; i < SAMPLES; i++) {
            for (int64_t step = logs->steps[file][i]; step < STEPS; step++)
                owners[step] = owners[step] == file ? file : -1;
            owners[logs->steps[file][i]] = file;
        }
    }
}

TEST(restarts_give_one_result_in_whatever_order_the_files_grow)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct logs logs = { 0 };
        for (int file = 0; file < FILES; file++) {
            logs.files[file].timestamp = file;
            for (size_t i = 0; i < SAMPLES; i++)
                logs.steps[file][i] = (int64_t)(unit_random(&seed) % STEPS);
        }
        struct tag tag = { .kind = TAG_SCALAR };
        size_t taken[FILES] = { 0 };
        for (int left = FILES * SAMPLES; left;) {
            size_t file = unit_random(&seed) % FILES;
            if (taken[file] == SAMPLES)
                continue;
            struct sample sample = { logs.steps[file][taken[file]++], (double)file, { file % 2 ? NAN : 1 } };
            if (!tag_try_append(&tag, &logs.files[file], sample))
                tag_add(&tag, &logs.files[file], sample);
            left--;
        }
        int owners[STEPS];
        apply_in_order(&logs, owners);
        for (int64_t step = 0; step < STEPS; step++) {
            struct sample sample;
            assert_int_equal(series_find(&tag.samples, step, &sample) ? (int)sample.time : -1, owners[step]);
        }
        tag_clear(&tag);
    }
}
