#include "streams/runs/ingest.h"

#include "base/task.h"
#include "proto/anf_tensor.h"
#include "proto/crc32c.h"
#include "proto/hparams.h"
#include "proto/tf_tensor.h"
#include "streams/explainer/explanation.h"

/* The images or sounds of one TensorFlow value; its writer gives three unless told otherwise. */
#define MAX_BATCH 1000

/* span_equal without a call, which costs more than comparing a name does. */
static inline bool is_same_name(struct span a, struct span b)
{
    enum { WORD = 4 };
    if (a.len != b.len)
        return false;
    if (a.len < WORD)
        return !a.len || (a.ptr[0] == b.ptr[0] && a.ptr[a.len / 2] == b.ptr[a.len / 2] &&
                          a.ptr[a.len - 1] == b.ptr[a.len - 1]);
    for (size_t at = 0; at + WORD < a.len; at += WORD)
        if (memcmp(a.ptr + at, b.ptr + at, WORD) != 0)
            return false;
    return memcmp(a.ptr + a.len - WORD, b.ptr + a.len - WORD, WORD) == 0;
}

/* The tag that came next last time, if that is the one; else NULL. */
static inline struct tag *predict_tag(const struct run *run, enum tag_kind kind, struct span name)
{
    struct tag *tag = run->last_tag ? run->last_tag->successor : NULL;
    return tag && tag->kind == kind && is_same_name(tag->name, name) ? tag : NULL;
}

static struct tag *find_tag(struct ingest *ingest, enum tag_kind kind, struct span name)
{
    struct run *run = ingest->run;
    struct tag *tag = predict_tag(run, kind, name);
    if (!tag)
        tag = run_make_tag(run, kind, name.ptr ? name : SPAN(""));
    if (run->last_tag)
        run->last_tag->successor = tag;
    return run->last_tag = tag;
}

static void add_sample(struct ingest *ingest, struct tag *tag, struct sample sample)
{
    sample.step = ingest->event.step;
    sample.time = ingest->event.wall_time;
    if (!tag->serial)
        tag->serial = tag->edition = ++*ingest->serials;
    const struct log_file *file =
        ingest->file->kind == LOG_TRAINER ? ingest->run->trainer_track : ingest->file;
    if (!tag_try_append(tag, file, sample) && tag_add(tag, file, sample))
        tag->edition = ++*ingest->serials;
}

bool ingest_scalar(struct ingest *ingest, struct span name, double value)
{
    add_sample(ingest, find_tag(ingest, TAG_SCALAR, name), (struct sample){ .value = value });
    return true;
}

/* The usual case of ingest_scalar, with no call. False, doing nothing, in any other. */
static inline bool try_append_scalar(struct ingest *ingest, struct span name, struct sample sample)
{
    struct tag *tag = predict_tag(ingest->run, TAG_SCALAR, name);
    if (!tag || !tag_try_append(tag, ingest->file, sample))
        return false;
    ingest->run->last_tag = tag;
    return true;
}

/* `bytes` lie in the record. */
static struct extent extent_of(const struct ingest *ingest, struct span bytes)
{
    return (struct extent){ ingest->offset + (uint64_t)(bytes.ptr - ingest->payload.ptr), bytes.len };
}

static struct place *add_place(struct ingest *ingest, enum tag_kind kind, struct span name,
                               enum value_form form, struct span bytes)
{
    struct tag *tag = find_tag(ingest, kind, name);
    size_t at = VECTOR_PUSH(&tag->places, (struct place){ ingest->file, extent_of(ingest, bytes), form,
                                                          ingest->event.step, ingest->event.wall_time });
    add_sample(ingest, tag, (struct sample){ .place = at });
    return &tag->places.items[at];
}

static void add_image(struct ingest *ingest, struct span name, struct event_image image)
{
    struct place *place = add_place(ingest, TAG_IMAGE, name, FORM_IMAGE, image.encoded);
    place->image.width = image.width;
    place->image.height = image.height;
}

static bool take_image(struct ingest *ingest, const struct event_value *value)
{
    struct event_image image;
    if (!event_decode_image(&image, value->body))
        return false;
    add_image(ingest, value->tag, image);
    return true;
}

static bool take_histogram(struct ingest *ingest, const struct event_value *value)
{
    return histogram_decode(&ingest->histogram, value->form, value->body) &&
           add_place(ingest, TAG_HISTOGRAM, value->tag, value->form, value->body);
}

static bool take_landscape(struct ingest *ingest, const struct event_value *value)
{
    struct landscape landscape;
    return anf_tensor_decode_landscape(&landscape, value->body) &&
           add_place(ingest, TAG_LANDSCAPE, value->tag, value->form, value->body);
}

static bool take_anf_tensor(struct ingest *ingest, const struct event_value *value)
{
    struct anf_tensor tensor;
    if (!anf_tensor_decode(&tensor, value->body))
        return false;
    size_t dims_size = tensor.shape.rank * sizeof *tensor.shape.dims;
    struct tensor_outline *outline = arena_alloc(&ingest->run->arena, 1, sizeof *outline + dims_size);
    outline->type = tensor.type;
    outline->rank = tensor.shape.rank;
    memcpy(outline->dims, tensor.shape.dims, dims_size);
    add_place(ingest, TAG_TENSOR, value->tag, value->form, value->body)->tensor = outline;
    return true;
}

static bool take_tf_scalar(struct ingest *ingest, const struct event_value *value)
{
    struct tf_tensor tensor;
    double number;
    return tf_tensor_decode(&tensor, value->body) && tensor.count == 1 &&
           tf_tensor_numbers(&tensor, &number) && ingest_scalar(ingest, value->tag, number);
}

static bool take_size(struct wire_reader *strings, int32_t *size)
{
    struct span text;
    int64_t number;
    if (!tf_tensor_next_string(strings, &text) || !span_to_int(text, &number))
        return false;
    *size = (int32_t)number;
    return true;
}

/* The second of a batch is TAG/1. */
static struct span name_in_batch(struct ingest *ingest, struct span tag, size_t index)
{
    buffer_set(&ingest->name, tag);
    if (index)
        buffer_format(&ingest->name, "/%zu", index);
    return buffer_span(&ingest->name);
}

/* The strings are the width, the height, and then the images. */
static bool take_tf_images(struct ingest *ingest, const struct event_value *value)
{
    struct event_image image;
    struct wire_reader strings = { .rest = value->body };
    if (!take_size(&strings, &image.width) || !take_size(&strings, &image.height))
        return false;
    for (size_t i = 0; tf_tensor_next_string(&strings, &image.encoded); i++) {
        if (i == MAX_BATCH)
            return false;
        add_image(ingest, name_in_batch(ingest, value->tag, i), image);
    }
    return !strings.damaged;
}

static bool take_audio(struct ingest *ingest, const struct event_value *value)
{
    struct span sound;
    return event_decode_audio(&sound, value->body) &&
           add_place(ingest, TAG_AUDIO, value->tag, FORM_AUDIO, sound);
}

/* Each sound is followed by its label. */
static bool take_tf_audio(struct ingest *ingest, const struct event_value *value)
{
    struct wire_reader strings = { .rest = value->body };
    struct span sound, label;
    for (size_t i = 0; tf_tensor_next_string(&strings, &sound) && tf_tensor_next_string(&strings, &label);
         i++) {
        if (i == MAX_BATCH)
            return false;
        add_place(ingest, TAG_AUDIO, name_in_batch(ingest, value->tag, i), FORM_AUDIO, sound);
    }
    return !strings.damaged;
}

static bool take_pr_curve(struct ingest *ingest, const struct event_value *value)
{
    struct tf_tensor tensor;
    return tf_tensor_decode_pr_curve(&tensor, value->body) &&
           add_place(ingest, TAG_PR_CURVE, value->tag, value->form, value->body);
}

/* Keras 2 logs its operators too, which say more. */
static bool take_keras_model(struct ingest *ingest, const struct event_value *value)
{
    struct wire_reader strings = { .rest = value->body };
    struct file_graph *graph = &ingest->file->graph;
    struct span json;
    if (!tf_tensor_next_string(&strings, &json))
        return false;
    if (!graph->serial || graph->is_keras)
        *graph = (struct file_graph){ extent_of(ingest, json), ++*ingest->serials, .is_keras = true };
    return true;
}

/* Trainer logs its arguments as the text "args". */
static void take_trainer_arguments(struct ingest *ingest, const struct event_value *value)
{
    struct wire_reader strings = { .rest = value->body };
    struct span text;
    json_t *arguments = tf_tensor_next_string(&strings, &text) ? hparams_from_json(text) : NULL;
    if (json_object_get(arguments, "output_dir") && !ingest->file->lineage.train)
        ingest->file->lineage.train = json_incref(arguments);
    json_decref(arguments);
}

static bool take_tf_text(struct ingest *ingest, const struct event_value *value)
{
    const struct span pytorch_suffix = SPAN("/text_summary");
    struct span name = value->tag;
    if (span_ends_with(name, pytorch_suffix))
        name.len -= pytorch_suffix.len;
    if (span_is(name, "args"))
        take_trainer_arguments(ingest, value);
    struct tf_tensor tensor;
    return tf_tensor_decode(&tensor, value->body) &&
           add_place(ingest, TAG_TEXT, name, value->form, value->body);
}

static const struct plugin_row {
    const char *name;
    bool (*take)(struct ingest *, const struct event_value *);
} plugins[] = {
    { "scalars", take_tf_scalar },
    { "histograms", take_histogram },
    { "images", take_tf_images },
    { "text", take_tf_text },
    { "audio", take_tf_audio },
    { "pr_curves", take_pr_curve },
    { "graph_keras_model", take_keras_model },
};

/* The plugin's index, or the number of plugins for one that we do not show. */
static size_t remember_plugin(struct run *run, struct span tag, struct span name)
{
    bool added;
    struct map_entry *entry = map_insert(&run->plugins, tag.ptr ? tag : SPAN(""), &added);
    if (added)
        entry->key = arena_copy(&run->arena, tag).ptr;
    if (added || name.len)
        for (entry->index = 0; entry->index < COUNT_OF(plugins); entry->index++)
            if (span_is(name, plugins[entry->index].name))
                break;
    return entry->index;
}

static bool take_for_plugin(struct ingest *ingest, const struct event_value *value)
{
    struct event_plugin plugin;
    if (!event_decode_plugin(&plugin, value->metadata))
        return false;
    if (span_is(plugin.name, "hparams"))
        return lineage_decode_hparams(&ingest->file->lineage, plugin.content);
    size_t at = COUNT_OF(plugins);
    if (value->form == FORM_TF_TENSOR)
        at = remember_plugin(ingest->run, value->tag, plugin.name);
    if (at < COUNT_OF(plugins))
        return plugins[at].take(ingest, value);
    if (plugin.name.len)
        run_skip(ingest->run, "values for the plugin %.*s", SPAN_ARGS(plugin.name));
    else
        run_skip(ingest->run, "values of the tag %.*s", SPAN_ARGS(value->tag));
    return true;
}

static bool take_value(struct ingest *ingest, const struct event_value *value)
{
    switch (value->form) {
    case FORM_SCALAR:
        return try_append_scalar(
                   ingest, value->tag,
                   (struct sample){ ingest->event.step, ingest->event.wall_time, { value->scalar } }) ||
               ingest_scalar(ingest, value->tag, value->scalar);
    case FORM_IMAGE:
        return take_image(ingest, value);
    case FORM_AUDIO:
        return take_audio(ingest, value);
    case FORM_HISTOGRAM:
    case FORM_TF_HISTOGRAM:
        return take_histogram(ingest, value);
    case FORM_ANF_TENSOR:
        return take_anf_tensor(ingest, value);
    case FORM_LANDSCAPE:
        return take_landscape(ingest, value);
    case FORM_TF_TENSOR:
    case FORM_UNKNOWN:
        break;
    }
    return take_for_plugin(ingest, value);
}

/* Kept out of ingest_record, whose usual case then needs no large frame. */
__attribute__((noinline)) static const char *take_record(struct ingest *ingest, struct span payload,
                                                         uint64_t offset)
{
    struct log_file *file = ingest->file;
    struct event *event = &ingest->event;
    if (!file->fingerprint)
        file->fingerprint = crc32c_extend((uint32_t)file->timestamp, payload) | 1;
    if (file->kind == LOG_LINEAGE)
        return lineage_decode(&file->lineage, payload);
    if (!event_decode(event, file->kind == LOG_TENSORBOARD ? EVENT_TENSORBOARD : EVENT_MINDSPORE, payload))
        return "a record does not decode";
    if (file->kind == LOG_EXPLAIN)
        return event->explain.ptr ? explanation_add(ingest->run->explanation, event->explain) : NULL;

    ingest->payload = payload;
    ingest->offset = offset;
    if (event->graph.ptr)
        file->graph = (struct file_graph){ extent_of(ingest, event->graph), ++*ingest->serials };
    if (event->has_run_metadata)
        run_skip(ingest->run, "TensorFlow's run metadata");
    const char *fault = NULL;
    VECTOR_FOREACH (value, &event->values)
        if (!take_value(ingest, value))
            fault = "a value does not decode, or does not fit its shape";
    return fault;
}

const char *ingest_record(void *subject, struct span payload, uint64_t offset)
{
    struct ingest *ingest = subject;
    struct lone_scalar scalar;
    if (ingest->file->kind == LOG_TENSORBOARD && event_decode_lone_scalar(&scalar, payload) &&
        try_append_scalar(ingest, scalar.tag,
                          (struct sample){ scalar.step, scalar.wall_time, { scalar.value } }))
        return NULL;
    return take_record(ingest, payload, offset);
}

void ingest_end(struct ingest *ingest)
{
    VECTOR_FREE(&ingest->event.values);
    VECTOR_FREE(&ingest->histogram.buckets);
    buffer_free(&ingest->name);
}

enum outcome ingest_records(struct ingest *ingest, int fd)
{
    struct record_input input = { fd, ingest->file->size, ingest->scratch, ingest_record, ingest };
    if (!record_reader_is_current(&ingest->file->reader, fd))
        return FAILED;
    while (record_reader_step(&ingest->file->reader, &input) == AGAIN)
        if (!task_has_time())
            return AGAIN;
    return DONE;
}

enum outcome ingest_model(struct ingest *ingest, int fd)
{
    (void)fd; /* the graph is read when it is built */
    struct log_file *file = ingest->file;
    file->graph = (struct file_graph){ { 0, file->size }, file->size ? ++*ingest->serials : 0 };
    return DONE;
}

enum outcome ingest_embeddings(struct ingest *ingest, int fd)
{
    (void)fd;
    ingest->file->passed_over = "lists embeddings";
    return DONE;
}
