/* A PNG or JPEG file, on its way to an overlay and to an outcome. */
#include "streams/explainer/painting.h"
#include "test/fuzz/fuzz.h"

enum { MAX_PAINTED_PIXELS = 10000 };

static bool finish(struct picture_task *task)
{
    while (task->step(task) == AGAIN)
        continue;
    bool ok = !task->error.kind;
    task->free(task);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct picture source = { 0 }, overlay = { 0 }, outcome = { 0 };
    struct buffer encoded = { 0 };
    const struct occlusion_layer layer = { 0, &(struct box){ -1, 2, INT32_MAX, 3 }, 1 };
    if (finish(picture_decode(&source, (struct span){ (const char *)data, size })) &&
        source.width * source.height <= MAX_PAINTED_PIXELS &&
        !(finish(painting_overlay(&overlay, &source)) &&
          finish(painting_outcome(&outcome, &source, &layer, (double)size / 10)) &&
          finish(picture_encode_png(&outcome, &encoded))))
        abort();
    blob_release(source.pixels);
    blob_release(overlay.pixels);
    blob_release(outcome.pixels);
    buffer_free(&encoded);
    return 0;
}
