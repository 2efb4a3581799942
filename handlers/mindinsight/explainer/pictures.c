/* A job's pictures: as they were saved, or decoded, painted and encoded again. */
#include <unistd.h>

#include "base/file.h"
#include "handlers/app.h"
#include "handlers/mindinsight/explainer/explainer.h"
#include "streams/explainer/painting.h"

#define MAX_FILE_BYTES (64 * MIB)

enum picture_type { ORIGINAL, OVERLAY, OUTCOME, PICTURE_TYPES };

struct making {
    enum picture_type type;
    struct explainer_job job;
    struct occlusion_layer layer;
    double blur;

    enum { OPENING, READING, DECODING, PAINTING, ENCODING } phase;
    struct fetch fetch;
    struct picture source, result;
    struct picture_task *work;
};

static void drop_work(struct making *making)
{
    if (making->work)
        making->work->free(making->work);
    making->work = NULL;
}

static void end_making(void *subject)
{
    struct making *making = subject;
    drop_work(making);
    fetch_end(&making->fetch);
    blob_release(making->source.pixels);
    blob_release(making->result.pixels);
}

/* Turns the name of an outcome, ID_LABEL_LAYER.jpg, into the path of its sample's picture. */
static bool find_layer(struct making *making, struct span *path, struct error *err)
{
    const struct explanation *explanation = making->job.explanation;
    struct span rest = *path, label_name, number;
    int64_t id, index;
    rest.len -= span_ends_with(rest, SPAN(".jpg")) ? strlen(".jpg") : 0;
    if (!span_to_int(span_cut(&rest, '_'), &id) || id != (int32_t)id ||
        !span_split_last(rest, '_', &label_name, &number) || !span_to_int(number, &index))
        return error_set(err, &NO_SUCH_IMAGE, "an outcome is named SAMPLE_LABEL_LAYER.jpg");
    const struct explained_sample *sample = explanation_find_sample(explanation, (int32_t)id);
    const struct map_entry *label = map_find(&explanation->labels.index, label_name);
    const struct occlusion *occlusion = sample && label ? explanation_occlusion(sample, label->index) : NULL;
    if (!occlusion || (uint64_t)index >= occlusion->layer_count)
        return error_set(err, &NO_SUCH_IMAGE, "the job has no such sample, label or layer");
    if (!painting_parse_mask(occlusion->mask, &making->blur))
        return error_set(err, &NO_SUCH_IMAGE, "the mask '%s' is not gaussian:RADIUS", occlusion->mask.ptr);
    making->layer = occlusion->layers[index];
    *path = sample->image;
    return true;
}

/* Sends an original, and begins to read any other. */
static enum outcome open_file(struct request *req, struct making *making, struct span name)
{
    bool follow_links = ((const struct app *)req->context)->follow_links;
    const char *path = file_resolve_inside(&req->arena, making->job.folder, name, follow_links, &req->error);
    if (!path && req->error.kind == &FORBIDDEN_PATH)
        return error_set(&req->error, &FORBIDDEN_PATH, "'%.*s' is outside the job's folder", SPAN_ARGS(name));
    struct stat status;
    uint64_t size;
    int fd = path ? file_open(path, &size, &req->error) : -1;
    if (fd < 0)
        return error_set(&req->error, &NO_SUCH_IMAGE, "the job has no picture '%.*s'", SPAN_ARGS(name));
    const struct picture_format *format = picture_format_at(fd, 0);
    if (format->is_known && making->type == ORIGINAL) {
        reply_body(req, format->media_type);
        reply_attach_file(req, fd, 0, size);
        return DONE;
    }
    bool is_picture = format->is_known && fstat(fd, &status) == 0;
    close(fd);
    if (!is_picture)
        return error_set(&req->error, &NO_SUCH_IMAGE, "'%.*s' is no picture", SPAN_ARGS(name));
    if (size > MAX_FILE_BYTES)
        return error_set(&req->error, &NO_SUCH_IMAGE, "'%.*s' is over %zu MiB", SPAN_ARGS(name),
                         MAX_FILE_BYTES / MIB);
    making->fetch = (struct fetch){ xstrdup(path), status.st_ino, { 0, size } };
    making->phase = READING;
    return AGAIN;
}

static enum outcome open_picture(struct request *req, struct making *making)
{
    static const char *const names[PICTURE_TYPES] = { "original", "overlay", "outcome" };
    struct span id, path, type;
    if (!query_required(req, "train_id", &id) || !query_required(req, "path", &path) ||
        !query_required(req, "type", &type))
        return FAILED;
    while (!span_is(type, names[making->type]))
        if (++making->type == PICTURE_TYPES)
            return error_set(&req->error, &BAD_VALUE, "'type' must be original, overlay or outcome");
    enum outcome outcome = explainer_job_open(req, id, &making->job);
    if (outcome != DONE)
        return outcome;
    if (making->type == OUTCOME && !find_layer(making, &path, &req->error))
        return FAILED;
    return open_file(req, making, path);
}

/* Moves on from a phase that is over. */
static enum outcome advance(struct request *req, struct making *making)
{
    drop_work(making);
    if (making->phase == READING) {
        making->work = picture_decode(&making->source, blob_span(making->fetch.bytes));
    } else if (making->phase == DECODING && making->type == OUTCOME) {
        making->work = painting_outcome(&making->result, &making->source, &making->layer, making->blur);
    } else if (making->phase == DECODING && making->source.channels < 4) {
        making->work = painting_overlay(&making->result, &making->source);
    } else if (making->phase == DECODING) { /* it is an overlay already */
        reply_body(req, "image/png");
        reply_attach_blob(req, making->fetch.bytes);
    } else if (making->phase == PAINTING) {
        making->work = picture_encode_png(&making->result, reply_body(req, "image/png"));
    }
    making->phase++;
    return making->work ? AGAIN : DONE;
}

enum outcome explainer_send_picture(struct request *req)
{
    struct making *making = req->state;
    if (!making) {
        making = req->state = ARENA_NEW(&req->arena, struct making);
        arena_defer(&req->arena, end_making, making);
    }
    if (making->phase == OPENING)
        return open_picture(req, making);
    if (making->phase == READING) {
        enum outcome state = fetch_step(&making->fetch, &req->error);
        return state == DONE ? advance(req, making) : state;
    }
    if (making->work->step(making->work) == AGAIN)
        return AGAIN;
    if (making->work->error.kind)
        return error_set(&req->error, &NO_SUCH_IMAGE, "%s cannot be shown: %s", basename(making->fetch.path),
                         making->work->error.message);
    return advance(req, making);
}
