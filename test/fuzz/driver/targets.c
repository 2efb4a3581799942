#define FUZZ_DRIVER
#include "base/span.h"
#include "base/vector.h"
#include "test/fuzz/fuzz.h"

struct enrolled {
    struct span name;
    fuzz_target *target;
};

static VECTOR(struct enrolled) enrolled;

void fuzz_enrol(const char *file, fuzz_target *target)
{
    struct span folder, name;
    span_split_last(span_of(file), '/', &folder, &name);
    VECTOR_PUSH(&enrolled, (struct enrolled){ span_cut(&name, '.'), target });
}

fuzz_target *fuzz_find(const char *name)
{
    VECTOR_FOREACH (each, &enrolled)
        if (span_is(each->name, name))
            return each->target;
    return NULL;
}
