#define FUZZ_DRIVER
#include <glob.h>
#include <libgen.h>

#include "base/file.h"
#include "test/fuzz/fuzz.h"
#include "test/unit/unit.h"

TEST(every_kept_input_passes_its_target)
{
    char *pattern = xformat("%s/test/fuzz/corpus/*/*", getenv("srcdir") ? getenv("srcdir") : ".");
    glob_t inputs;
    assert_int_equal(glob(pattern, 0, NULL, &inputs), 0);
    for (size_t i = 0; i < inputs.gl_pathc; i++) {
        struct buffer input = { 0 };
        struct error err;
        assert_true(file_read_all(inputs.gl_pathv[i], 16 * MIB, &input, &err));
        const char *name = basename(dirname(inputs.gl_pathv[i]));
        fuzz_target *target = fuzz_find(name);
        if (!target)
            fail_msg("test/fuzz/%s.c is not among the fuzz_targets of test/local.mk", name);
        /* A copy of the exact size, so that ASan sees a read past the end. */
        uint8_t *exact = memcpy(xmalloc(input.len), buffer_span(&input).ptr, input.len);
        assert_int_equal(target ? target(exact, input.len) : 1, 0);
        free(exact);
        buffer_free(&input);
    }
    globfree(&inputs);
    free(pattern);
}
