/* Logged images, which are sent straight from their files. */
#include <inttypes.h>

#include "handlers/api/runs/writing.h"
#include "proto/picture.h"
#include "server/logs.h"
#include "streams/runs/stored.h"

enum { MAX_LISTED = 10, LAST_STEP = -1 };

static enum outcome list_images(struct request *req)
{
    const struct tag *tag = query_tag(req, TAG_IMAGE);
    if (!tag)
        return FAILED;
    struct buffer *out = reply_json(req);
    begin_list_reply(req, "metadatas");
    for (size_t i = 0; i < MIN(tag->samples.count, MAX_LISTED); i++) {
        struct sample sample = stored_pick(tag, MAX_LISTED, i);
        const struct place *place = &tag->places.items[sample.place];
        emit_sample_head(out, sample.step, sample.time);
        emit_int(out, "width", place->image.width);
        emit_int(out, "height", place->image.height);
        emit_object_end(out);
    }
    return end_list_reply(req);
}

static enum outcome send_image(struct request *req)
{
    struct span text;
    int64_t step = 0;
    if (!query_required(req, "step", &text) || !query_int(req, "step", INT64_MIN, INT64_MAX, &step))
        return FAILED;
    const struct tag *tag = query_tag(req, TAG_IMAGE);
    if (!tag)
        return FAILED;
    struct sample sample = tag_last(tag);
    if (step != LAST_STEP && !series_find(&tag->samples, step, &sample))
        return error_set(&req->error, &NO_SUCH_IMAGE, "'%s' has no image at step %" PRId64, tag->name.ptr,
                         step);
    const struct place *place = &tag->places.items[sample.place];
    int fd = log_file_open(place->file->path, place->file->inode);
    if (fd < 0)
        return error_set(&req->error, &NO_SUCH_IMAGE, "%s has changed or cannot be read", place->file->name);
    reply_body(req, picture_format_at(fd, place->extent.offset)->media_type);
    reply_attach_file(req, fd, place->extent.offset, place->extent.length);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_GET, "/image/metadata", list_images },
    { HTTP_GET, "/image/single-image", send_image },
};

const struct route_table IMAGE_ROUTES = { DASHBOARD_PREFIX, routes, COUNT_OF(routes) };
