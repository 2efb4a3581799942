#include "handlers/api/runs/samples.h"

#include <inttypes.h>

#include "handlers/api/runs/tags.h"
#include "handlers/api/values.h"
#include "proto/picture.h"
#include "proto/tf_tensor.h"
#include "streams/runs/stored.h"

enum { BLOCKS_PER_TURN = 32, MAX_TEXTS = 1000 };

#define TEXT_BYTES_PER_TURN (128 * KIB)

struct samples {
    struct series_cursor cursor;
    struct buffer times; /* written beside the steps, so that the two lists agree */
};

static enum outcome list_samples(struct request *req)
{
    enum tag_kind kind = tag_kind_named(request_query(req, "kind"));
    if (kind == TAG_KINDS)
        return error_set(&req->error, &BAD_VALUE,
                         "'kind' must be image, histogram, tensor, text or loss_landscape");
    const struct tag *tag = lookup_asked_tag(req, kind);
    if (!tag)
        return FAILED;
    struct samples *state = req->state;
    if (!state) {
        state = req->state = ARENA_NEW(&req->arena, struct samples);
        arena_own(&req->arena, &state->times.data);
        state->cursor = SERIES_ALL;
        long_reply_begin(req, "steps");
    }
    struct buffer *out = reply_json(req);
    struct sample samples[SERIES_BLOCK];
    for (size_t blocks = 0; blocks < BLOCKS_PER_TURN; blocks++) {
        for (size_t i = 0, count = series_read(&tag->samples, &state->cursor, samples); i < count; i++) {
            emit_int(out, NULL, samples[i].step);
            emit_double(&state->times, NULL, samples[i].time);
        }
    }
    if (!state->cursor.is_done)
        return long_reply_again(req);
    emit_array_end(out);
    emit_array(out, "times");
    buffer_add(out, buffer_span(&state->times));
    return long_reply_end(req);
}

struct texts {
    struct stored_list *list;
    size_t at;
    bool is_open; /* the current sample's head has been written */
    struct wire_reader strings;
};

static bool begin_texts(struct request *req)
{
    int64_t offset = parameter_int(req, "offset"), limit = parameter_int(req, "limit");
    const struct tag *tag = lookup_asked_tag(req, TAG_TEXT);
    if (!tag)
        return false;
    size_t total = tag->samples.count, left = total - MIN((size_t)offset, total),
           count = MIN(left, (size_t)limit);
    struct texts *texts = req->state = ARENA_NEW(&req->arena, struct texts);
    texts->list = stored_list_new(&req->arena, count);
    while (texts->list->count < count)
        texts->list->items[texts->list->count++] = stored_of(tag, series_at(&tag->samples, --left));
    struct buffer *out = reply_begin(req);
    emit_uint(out, "total", total);
    emit_array(out, "texts");
    return true;
}

static enum outcome open_text(struct request *req, struct texts *texts, struct stored *stored)
{
    enum outcome state = fetch_step(&stored->fetch, &req->error);
    if (state != DONE)
        return state;
    struct tf_tensor tensor;
    if (!tf_tensor_decode(&tensor, blob_span(stored->fetch.bytes)))
        return error_set(&req->error, &BAD_VALUE, "%s has changed; ask again", basename(stored->fetch.path));
    struct buffer *out = reply_begin(req);
    emit_int(out, "step", stored->step);
    emit_double(out, "time", stored->time);
    values_emit_dims(out, "shape", tensor.shape.dims, tensor.shape.rank);
    emit_array(out, "strings");
    texts->strings = (struct wire_reader){ .rest = tensor.message };
    texts->is_open = true;
    return AGAIN;
}

static enum outcome list_texts(struct request *req)
{
    if (!req->state && !begin_texts(req))
        return FAILED;
    struct texts *texts = req->state;
    if (texts->at == texts->list->count)
        return long_reply_end(req);
    struct stored *stored = &texts->list->items[texts->at];
    if (!texts->is_open)
        return open_text(req, texts, stored);
    struct buffer *out = reply_json(req);
    size_t enough = out->len + TEXT_BYTES_PER_TURN;
    for (struct span string; tf_tensor_next_string(&texts->strings, &string);) {
        emit_span(out, NULL, string);
        if (out->len > enough)
            return long_reply_again(req);
    }
    long_reply_end(req);
    fetch_drop_bytes(&stored->fetch);
    texts->is_open = false;
    texts->at++;
    return long_reply_again(req);
}

struct download {
    struct stored_list *list;
    struct tensor_load load;
};

static bool begin_download(struct request *req)
{
    const struct tag *tag = lookup_asked_tag(req, TAG_TENSOR);
    if (!tag)
        return false;
    struct sample sample = tag_last(tag);
    int64_t step = parameter_is_given(req, "step") ? parameter_int(req, "step") : sample.step;
    if (!series_find(&tag->samples, step, &sample))
        return error_set(&req->error, &NO_SUCH_TENSOR_STEP, "'%s' has no step %" PRId64, tag->name.ptr, step);
    struct download *download = req->state = ARENA_NEW(&req->arena, struct download);
    arena_defer(&req->arena, stored_tensor_clear, &download->load);
    download->list = stored_list_new(&req->arena, 1);
    download->list->items[download->list->count++] = stored_of(tag, sample);
    return true;
}

static enum outcome send_tensor(struct request *req)
{
    if (!req->state && !begin_download(req))
        return FAILED;
    struct download *download = req->state;
    enum outcome state = stored_tensor_fetch(&download->load, &download->list->items->fetch, &req->error);
    if (state != DONE)
        return state;
    const struct tensor *tensor = download->load.tensor;
    struct buffer shape = { 0 };
    shape_format(&shape, tensor->shape.dims, tensor->shape.rank);
    reply_header(req, "Stepscope-Dims", "%s", buffer_string(&shape));
    buffer_free(&shape);
    reply_body(req, "application/octet-stream");
    reply_attach_blob(req, tensor->data);
    return DONE;
}

enum outcome samples_send_image(struct request *req, const struct tag *tag, const int64_t *step)
{
    struct sample sample = tag_last(tag);
    if (step && !series_find(&tag->samples, *step, &sample))
        return error_set(&req->error, &NO_SUCH_IMAGE, "'%s' has no image at step %" PRId64, tag->name.ptr,
                         *step);
    const struct place *place = &tag->places.items[sample.place];
    int fd = log_file_open(place->file->path, place->file->inode);
    if (fd < 0)
        return error_set(&req->error, &NO_SUCH_IMAGE, "%s has changed or cannot be read", place->file->name);
    reply_body(req, picture_format_at(fd, place->extent.offset)->media_type);
    reply_attach_file(req, fd, place->extent.offset, place->extent.length);
    return DONE;
}

static enum outcome send_image(struct request *req)
{
    const struct tag *tag = lookup_asked_tag(req, TAG_IMAGE);
    int64_t step = parameter_int(req, "step");
    return tag ? samples_send_image(req, tag, parameter_is_given(req, "step") ? &step : NULL) : FAILED;
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/samples", list_samples, "Lists every step of a tag.", "steps times",
      PARAMETERS(RUN_ROW, TAG_ROW,
                 { "kind", TAKES_TEXT, REQUIRED, "`image`, `histogram`, `tensor`, `text` or `loss_landscape`." }) },
    { HTTP_GET, "/image", send_image, "Gives a logged image, as it was logged.", "image/*",
      PARAMETERS(RUN_ROW, TAG_ROW, STEP_ROW) },
    { HTTP_GET, "/texts", list_texts, "Gives logged text, the newest step first.", "total texts",
      PARAMETERS(RUN_ROW, TAG_ROW, OFFSET_ROW, { "limit", TAKES_INTEGER, "100", "The most steps.", 1, MAX_TEXTS }) },
    { HTTP_GET, "/tensor", send_tensor,
      "Gives a logged tensor as little-endian float32, with its shape in the header `Stepscope-Dims`.",
      "application/octet-stream", PARAMETERS(RUN_ROW, TAG_ROW, STEP_ROW) },
};
/* clang-format on */

const struct route_table SAMPLE_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
