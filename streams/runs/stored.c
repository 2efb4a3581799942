#include "streams/runs/stored.h"

#define FLOATS_PER_TURN (256 * KIB)

struct stored stored_of(const struct tag *tag, struct sample sample)
{
    const struct place *place = &tag->places.items[sample.place];
    return (struct stored){ sample.place, sample.step, sample.time, place->form,
                            fetch_begin(place->file, place->extent) };
}

static void end_list(void *subject)
{
    struct stored_list *list = subject;
    for (size_t i = 0; i < list->count; i++)
        fetch_end(&list->items[i].fetch);
}

struct stored_list *stored_list_new(struct arena *arena, size_t count)
{
    struct stored_list *list = ARENA_NEW(arena, struct stored_list);
    list->items = arena_alloc(arena, count, sizeof *list->items);
    arena_defer(arena, end_list, list);
    return list;
}

struct sample stored_pick(const struct tag *tag, size_t limit, size_t index)
{
    size_t count = tag->samples.count;
    return series_at(&tag->samples, count <= limit ? index : index * (count - 1) / (limit - 1));
}

struct stored_list *stored_list_of(struct arena *arena, const struct tag *tag, size_t limit)
{
    size_t count = MIN(tag->samples.count, limit);
    struct stored_list *list = stored_list_new(arena, count);
    for (; list->count < count; list->count++)
        list->items[list->count] = stored_of(tag, stored_pick(tag, limit, list->count));
    return list;
}

static bool begin_load(struct tensor_load *load, struct span bytes, struct error *err)
{
    if (!anf_tensor_decode(&load->source, bytes))
        return error_set(err, &BAD_VALUE, "a tensor is damaged, or its values do not fill its shape");
    load->values = blob_new();
    load->stats = (struct stats){ .type = DT_FLOAT32 };
    return blob_reserve(load->values, MAX(load->source.count, 1) * sizeof(float)) ||
           error_set(err, &OVER_LIMIT, "there is no memory for a tensor of %zu values", load->source.count);
}

enum outcome stored_tensor_step(struct tensor_load *load, struct span bytes, struct error *err)
{
    if (load->tensor)
        return DONE;
    if (!load->values && !begin_load(load, bytes, err))
        return FAILED;
    struct blob *values = load->values;
    size_t left = load->source.count - values->len / sizeof(float);
    size_t taken = anf_tensor_take(&load->source, values->data + values->len, MIN(left, FLOATS_PER_TURN));
    values->len += taken * sizeof(float);
    stats_follow(&load->stats, blob_span(values));
    if (taken && taken < left)
        return AGAIN;
    load->values = NULL;
    load->tensor = tensor_new(DT_FLOAT32, &load->source.shape, values, &load->stats, err);
    return load->tensor ? DONE : FAILED;
}

enum outcome stored_tensor_fetch(struct tensor_load *load, struct fetch *fetch, struct error *err)
{
    enum outcome state = load->tensor ? DONE : fetch_step(fetch, err);
    if (state == DONE && !load->tensor)
        state = stored_tensor_step(load, blob_span(fetch->bytes), err);
    if (state == DONE)
        fetch_drop_bytes(fetch);
    return state;
}

void stored_tensor_clear(void *subject)
{
    struct tensor_load *load = subject;
    tensor_release(load->tensor);
    blob_release(load->values);
    load->tensor = NULL;
    load->values = NULL;
}

enum outcome stored_histogram_step(struct stored *stored, struct histogram *histogram, struct error *err)
{
    enum outcome outcome = fetch_step(&stored->fetch, err);
    if (outcome == DONE && !histogram_decode(histogram, stored->form, blob_span(stored->fetch.bytes)))
        return error_set(err, &BAD_VALUE, "%s has changed; ask again", basename(stored->fetch.path));
    return outcome;
}
