/* Whatever a slice says, its view stays inside the tensor. */
#include "streams/tensor/slice.h"
#include "test/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct shape shapes[] = { { 0 }, { 1, { 5 } }, { 3, { 2, 3, 4 } }, { 3, { 2, 0, 1 } } };
    struct slice slice;
    struct view view;
    struct error err;
    for (enum slice_dialect dialect = SLICE_STRICT; dialect <= SLICE_NUMPY; dialect++) {
        if (!slice_parse(&slice, (struct span){ (const char *)data, size }, dialect, &BAD_VALUE, &err))
            continue;
        for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
            if (slice_bind(&slice, shape, &view, &BAD_VALUE, &err))
                for (struct walk walk = view_walk(&view); walk.left; view_next(&walk))
                    if (walk.position >= shape_count(shape))
                        abort();
    }
    return 0;
}
