#include "handlers/api/runs/samples.h"

#include "handlers/api/runs/tags.h"
#include "handlers/api/values.h"
#include "proto/picture.h"
#include "proto/tf_tensor.h"

enum { BLOCKS_PER_TURN = 32, MAX_TEXTS = 1000 };

#define TEXT_BYTES_PER_TURN (128 * KIB)

/* A list's items are written beside the others', so that all of them agree. */
enum { TIMES, IDS, STRANDS, SIDE_LISTS };

struct samples {
    struct strands *strands;
    size_t at;
    struct buffer lists[SIDE_LISTS];
};

struct stored_list *samples_asked_for(struct request *req, enum tag_kind kind)
{
    struct sample sample;
    const struct tag *tag = lookup_asked_sample(req, kind, &sample);
    struct stored_list *list = tag ? stored_list_new(&req->arena, 1) : NULL;
    if (list)
        list->items[list->count++] = stored_of(tag, sample);
    return list;
}

struct buffer *samples_begin_reply(struct request *req, const struct stored *stored)
{
    struct buffer *out = reply_begin(req);
    emit_uint(out, "sample", stored->id);
    emit_int(out, "step", stored->step);
    emit_double(out, "time", stored->time);
    return out;
}

static enum outcome end_samples(struct request *req, const struct samples *state)
{
    static const char *const keys[SIDE_LISTS] = { "times", "samples", "strands" };
    struct buffer *out = reply_json(req);
    for (size_t i = 0; i < SIDE_LISTS; i++) {
        emit_array_end(out);
        emit_array(out, keys[i]);
        buffer_add(out, buffer_span(&state->lists[i]));
    }
    emit_array_end(out);
    emit_uint(out, "superseded", state->strands->superseded);
    return reply_end(req);
}

static enum outcome list_samples(struct request *req)
{
    enum tag_kind kind = tag_kind_named(request_query(req, "kind"));
    if (kind == TAG_KINDS)
        return error_set(&req->error, &BAD_VALUE,
                         "'kind' must be image, audio, histogram, pr_curve, tensor, text or loss_landscape");
    const struct tag *tag = lookup_asked_tag(req, kind);
    if (!tag)
        return FAILED;
    struct samples *state = req->state;
    if (!state) {
        state = req->state = ARENA_NEW(&req->arena, struct samples);
        for (size_t i = 0; i < SIDE_LISTS; i++)
            arena_own(&req->arena, &state->lists[i].data);
        strands_arrange(state->strands = lookup_new_strands(req), tag);
        long_reply_begin(req, "steps");
    }
    struct strands *strands = state->strands;
    if (!strands_follow(strands, tag))
        return error_set(&req->error, &BAD_VALUE, "the run has changed; ask again");
    struct sample samples[SERIES_BLOCK];
    for (size_t blocks = 0; blocks < BLOCKS_PER_TURN && state->at < strands->count; blocks++) {
        size_t strand = strands_which(strands, state->at);
        for (size_t i = 0, count = strands_read(strands, state->at, strands->count, samples); i < count;
             i++) {
            emit_int(reply_json(req), NULL, samples[i].step);
            emit_double(&state->lists[TIMES], NULL, samples[i].time);
            emit_uint(&state->lists[IDS], NULL, kind == TAG_SCALAR ? state->at : samples[i].place);
            emit_uint(&state->lists[STRANDS], NULL, strand);
            state->at++;
        }
    }
    return state->at < strands->count ? long_reply_again(req) : end_samples(req, state);
}

struct texts {
    struct stored_list *list;
    bool is_open; /* the current sample's head has been written */
    struct wire_reader strings;
};

static bool begin_texts(struct request *req)
{
    int64_t offset = parameter_int(req, "offset"), limit = parameter_int(req, "limit");
    const struct strands *strands = lookup_asked_strands(req, TAG_TEXT);
    if (!strands)
        return false;
    size_t total = strands->count, left = total - MIN((size_t)offset, total),
           count = MIN(left, (size_t)limit);
    struct texts *texts = req->state = ARENA_NEW(&req->arena, struct texts);
    texts->list = stored_list_new(&req->arena, count);
    while (texts->list->count < count)
        texts->list->items[texts->list->count++] = stored_of(strands->tag, strands_at(strands, --left));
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
    struct buffer *out = samples_begin_reply(req, stored);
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
    if (texts->list->at == texts->list->count)
        return long_reply_end(req);
    struct stored *stored = &texts->list->items[texts->list->at];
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
    texts->list->at++;
    return long_reply_again(req);
}

struct download {
    struct stored_list *list;
    struct tensor_load load;
};

static enum outcome send_tensor(struct request *req)
{
    struct download *download = req->state;
    if (!download) {
        download = req->state = ARENA_NEW(&req->arena, struct download);
        arena_defer(&req->arena, stored_tensor_clear, &download->load);
        if (!(download->list = samples_asked_for(req, TAG_TENSOR)))
            return FAILED;
    }
    enum outcome state = stored_tensor_fetch(&download->load, &download->list->items->fetch, &req->error);
    if (state != DONE)
        return state;
    const struct tensor *tensor = download->load.tensor;
    struct buffer shape = { 0 };
    shape_format(&shape, tensor->shape.dims, tensor->shape.rank);
    reply_header(req, "Stepscope-Dims", "%s", arena_take(&req->arena, &shape).ptr);
    reply_body(req, "application/octet-stream");
    reply_attach_blob(req, tensor->data);
    return DONE;
}

/* With no media type, it is a picture. */
static enum outcome send_place(struct request *req, const struct place *place, const char *media_type)
{
    int fd = log_file_open(place->file->path, place->file->inode);
    if (fd < 0)
        return error_set(&req->error, media_type ? &BAD_VALUE : &NO_SUCH_IMAGE,
                         "%s has changed or cannot be read", place->file->name);
    reply_body(req, media_type ? media_type : picture_format_at(fd, place->extent.offset)->media_type);
    reply_attach_file(req, fd, place->extent.offset, place->extent.length);
    return DONE;
}

enum outcome samples_send_image(struct request *req, const struct tag *tag, struct sample sample)
{
    return send_place(req, &tag->places.items[sample.place], NULL);
}

static enum outcome send_image(struct request *req)
{
    struct sample sample;
    const struct tag *tag = lookup_asked_sample(req, TAG_IMAGE, &sample);
    return tag ? samples_send_image(req, tag, sample) : FAILED;
}

/* Every writer encodes WAV. */
static enum outcome send_audio(struct request *req)
{
    struct sample sample;
    const struct tag *tag = lookup_asked_sample(req, TAG_AUDIO, &sample);
    return tag ? send_place(req, &tag->places.items[sample.place], "audio/wav") : FAILED;
}

static enum outcome send_pr_curve(struct request *req)
{
    static const char *const rows[PR_CURVE_ROWS] = { "tp", "fp", "tn", "fn", "precision", "recall" };
    if (!req->state && !(req->state = samples_asked_for(req, TAG_PR_CURVE)))
        return FAILED;
    struct stored *stored = ((struct stored_list *)req->state)->items;
    enum outcome outcome = fetch_step(&stored->fetch, &req->error);
    if (outcome != DONE)
        return outcome;
    struct tf_tensor tensor;
    double *numbers = tf_tensor_decode_pr_curve(&tensor, blob_span(stored->fetch.bytes))
                          ? arena_alloc(&req->arena, tensor.count + 1, sizeof *numbers)
                          : NULL;
    if (!numbers || !tf_tensor_numbers(&tensor, numbers))
        return error_set(&req->error, &BAD_VALUE, "a PR curve in %s is damaged",
                         basename(stored->fetch.path));
    struct buffer *out = samples_begin_reply(req, stored);
    for (size_t row = 0; row < PR_CURVE_ROWS; row++) {
        emit_array(out, rows[row]);
        for (size_t i = 0; i < tensor.count / PR_CURVE_ROWS; i++)
            emit_double(out, NULL, *numbers++);
        emit_array_end(out);
    }
    return reply_end(req);
}

/* clang-format off */
static const struct route routes[] = {
    { HTTP_GET, "/samples", list_samples, "Lists all that was logged under a tag.",
      "steps times samples strands superseded",
      PARAMETERS(RUN_ROW, TAG_ROW,
                 { "kind", TAKES_TEXT, REQUIRED,
                   "`image`, `audio`, `histogram`, `pr_curve`, `tensor`, `text` or `loss_landscape`." }) },
    { HTTP_GET, "/image", send_image, "Gives a logged image, as it was logged.", "image/*",
      PARAMETERS(RUN_ROW, TAG_ROW, SAMPLE_ROWS) },
    { HTTP_GET, "/audio", send_audio, "Gives a logged sound.", "audio/wav", PARAMETERS(RUN_ROW, TAG_ROW, SAMPLE_ROWS) },
    { HTTP_GET, "/pr-curve", send_pr_curve, "Gives a logged curve of precision and recall.",
      "sample step time tp fp tn fn precision recall", PARAMETERS(RUN_ROW, TAG_ROW, SAMPLE_ROWS) },
    { HTTP_GET, "/texts", list_texts, "Gives logged text, the newest first.", "total texts",
      PARAMETERS(RUN_ROW, TAG_ROW, OFFSET_ROW, { "limit", TAKES_INTEGER, "100", "The most texts.", 1, MAX_TEXTS }) },
    { HTTP_GET, "/tensor", send_tensor,
      "Gives a logged tensor as little-endian float32, with its shape in the header `Stepscope-Dims`.",
      "application/octet-stream", PARAMETERS(RUN_ROW, TAG_ROW, SAMPLE_ROWS) },
};
/* clang-format on */

const struct route_table SAMPLE_ROUTES = { RUNS_PREFIX, ROUTES(routes), "Runs" };
