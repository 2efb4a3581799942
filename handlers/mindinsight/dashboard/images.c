/* Logged images, which are sent straight from their files. */
#include <inttypes.h>

#include "handlers/api/runs/samples.h"
#include "handlers/mindinsight/dashboard/dashboard.h"

enum { MAX_LISTED = 10, LAST_STEP = -1 };

static enum outcome list_images(struct request *req)
{
    const struct tag *tag = dashboard_tag(req, TAG_IMAGE);
    if (!tag)
        return FAILED;
    struct buffer *out = reply_json(req);
    long_reply_begin(req, "metadatas");
    for (size_t i = 0; i < MIN(tag->samples.count, MAX_LISTED); i++) {
        struct sample sample = stored_pick(tag, MAX_LISTED, i);
        const struct place *place = &tag->places.items[sample.place];
        dashboard_begin_sample(out, sample.step, sample.time);
        emit_int(out, "width", place->image.width);
        emit_int(out, "height", place->image.height);
        emit_object_end(out);
    }
    return long_reply_end(req);
}

static enum outcome send_image(struct request *req)
{
    struct span text;
    int64_t step = 0;
    if (!query_required(req, "step", &text) || !query_int(req, "step", INT64_MIN, INT64_MAX, &step))
        return FAILED;
    const struct tag *tag = dashboard_tag(req, TAG_IMAGE);
    if (!tag)
        return FAILED;
    struct sample sample = tag_last(tag);
    if (step != LAST_STEP && !series_find(&tag->samples, step, &sample))
        return error_set(&req->error, &NO_SUCH_IMAGE, "'%s' has no image at step %" PRId64, tag->name.ptr,
                         step);
    return samples_send_image(req, tag, sample);
}

static const struct route routes[] = {
    { HTTP_GET, "/image/metadata", list_images, "A tag's images." },
    { HTTP_GET, "/image/single-image", send_image, "One image." },
};

const struct route_table PEER_IMAGE_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
