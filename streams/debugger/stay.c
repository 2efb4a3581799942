#include "streams/debugger/stay.h"

#include <jansson.h>

#include "base/memory.h"

enum { LONGEST_OBSTACLE = 300 };

static bool is_json_array(struct span text)
{
    json_t *parsed = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, NULL);
    bool is_array = json_is_array(parsed);
    json_decref(parsed);
    return is_array;
}

void stay_take(struct stay *stay, int64_t step, struct span frames, const char *skip_obstacle, size_t *used)
{
    stay_clear(stay);
    *stay =
        (struct stay){ true, step, *skip_obstacle ? xformat("%.*s", LONGEST_OBSTACLE, skip_obstacle) : NULL };
    if (frames.len > STAY_MAX_FRAMES_BYTES || *used + frames.len > STAY_FRAMES_BUDGET ||
        !is_json_array(frames))
        return;
    stay->frames = blob_copy(frames);
    stay->charged_to = used;
    *used += frames.len;
}

void stay_clear(struct stay *stay)
{
    if (stay->frames)
        *stay->charged_to -= stay->frames->len;
    blob_release(stay->frames);
    free(stay->skip_obstacle);
    *stay = (struct stay){ 0 };
}
