/* SendTensors. Content is copied once, from the socket's buffer to the tensor's own memory, and its
 * statistics are gathered while it is still in the processor's cache. */
#include <inttypes.h>

#include "handlers/rpc/rpc.h"
#include "proto/debugger.pb-c.h"
#include "proto/splitter.h"
#include "streams/debugger/views.h"

enum { TENSOR_CONTENT = 3 };

#define STATISTICS_PER_TURN (4 * MIB)

struct arrival {
    struct blob *data; /* NULL once it is known that it cannot be kept */
    uint64_t sent;
    size_t reserved;
    struct stats stats;
    bool is_complete;

    /* From the first chunk, in which these follow the content. */
    bool is_described;
    struct tensor_key key; /* its graph is pinned; NULL for a name that we do not know */
    enum datatype type;
    struct shape shape;
    bool has_size; /* the type and the shape make sense */
    uint64_t size;

    STAILQ_ENTRY(arrival) in_order;
};

struct upload {
    struct sender_mark mark;
    struct splitter splitter;
    struct tensor_budget *budget;
    STAILQ_HEAD(, arrival) arrivals; /* those whose statistics are behind, and then `newest` */
    struct arrival *newest;          /* NULL between tensors */
    struct error refusal;
};

static void drop_data(struct upload *upload, struct arrival *arrival)
{
    cache_unreserve(upload->budget, arrival->reserved);
    blob_release(arrival->data);
    arrival->data = NULL;
    arrival->reserved = 0;
}

static void drop_oldest(struct upload *upload)
{
    struct arrival *arrival = STAILQ_FIRST(&upload->arrivals);
    STAILQ_REMOVE_HEAD(&upload->arrivals, in_order);
    drop_data(upload, arrival);
    graph_release(arrival->key.ref.graph);
    free(arrival);
}

static void free_upload(void *subject)
{
    struct upload *upload = subject;
    splitter_free(&upload->splitter);
    while (!STAILQ_EMPTY(&upload->arrivals))
        drop_oldest(upload);
}

/* NULL if the job is gone. */
static struct upload *upload_of(struct call *call, struct sender *sender)
{
    struct upload *upload = sender_state(call, sizeof *upload, free_upload);
    if (!upload->budget) {
        upload->budget = &sender_debugger(call)->host.live_budget;
        upload->splitter.field = TENSOR_CONTENT;
        STAILQ_INIT(&upload->arrivals);
    }
    return sender_follow(sender, call, &upload->mark) ? upload : NULL;
}

static void make_room(struct upload *upload, struct arrival *arrival, uint64_t total)
{
    if (!arrival->data || total <= arrival->reserved)
        return;
    if (cache_reserve(upload->budget, total - arrival->reserved))
        arrival->reserved = total;
    else
        drop_data(upload, arrival);
}

static void add_content(struct upload *upload, struct arrival *arrival, struct span content)
{
    arrival->sent += content.len;
    if (arrival->is_described && arrival->sent > arrival->size)
        drop_data(upload, arrival);
    make_room(upload, arrival, arrival->sent);
    if (arrival->data && !blob_add(arrival->data, content))
        drop_data(upload, arrival);
}

static struct tensor_key find_key(const struct rank *rank, const Debugger__TensorProto *chunk)
{
    struct graph_ref ref;
    int64_t slot;
    if (!graph_set_find_full_name(&rank->graphs, span_of(chunk->node_name), &ref) ||
        !span_to_int(span_of(chunk->slot), &slot) || (uint64_t)slot >= node_slot_count(ref.graph, ref.node))
        return (struct tensor_key){ 0 };
    graph_pin(ref.graph);
    return (struct tensor_key){ ref, (size_t)slot, strcmp(chunk->iter, "prev") == 0 };
}

static void describe(struct upload *upload, struct arrival *arrival, const struct rank *rank,
                     const Debugger__TensorProto *chunk)
{
    arrival->is_described = true;
    arrival->key = find_key(rank, chunk);
    arrival->stats.type = arrival->type = datatype_of(chunk->data_type);
    for (size_t i = 0; i < chunk->n_dims; i++)
        shape_add_axis(&arrival->shape, chunk->dims[i]);
    arrival->has_size =
        chunk->n_dims <= SHAPE_MAX_RANK && shape_bytes(&arrival->shape, arrival->type, &arrival->size);
    if (!arrival->key.ref.graph || !arrival->has_size || arrival->sent > arrival->size)
        drop_data(upload, arrival);
    make_room(upload, arrival, arrival->size);
    if (arrival->data && !blob_reserve(arrival->data, arrival->size))
        drop_data(upload, arrival);
}

static bool end_chunk(struct call *call, struct upload *upload, const struct rank *rank)
{
    struct span other_fields;
    if (!splitter_finish(&upload->splitter, &other_fields, &call->error))
        return false;
    struct arena scratch = { 0 };
    const Debugger__TensorProto *chunk =
        sender_unpack(call, &scratch, &debugger__tensor_proto__descriptor, other_fields);
    if (chunk && !upload->newest->is_described)
        describe(upload, upload->newest, rank, chunk);
    if (chunk && chunk->finished) {
        upload->newest->is_complete = true;
        upload->newest = NULL;
    }
    arena_release(&scratch);
    return chunk;
}

static void hand_over(struct upload *upload, struct arrival *arrival, const struct sender *sender)
{
    struct tensor_key key = arrival->key;
    if (!arrival->sent && (!arrival->has_size || !arrival->shape.rank)) {
        views_answer_missing(sender->rank, key, false);
    } else if (!arrival->has_size || arrival->sent != arrival->size) {
        views_answer_missing(sender->rank, key, true);
        error_set(&upload->refusal, &BAD_VALUE, "the %" PRIu64 " bytes of %.*s do not fit its type and shape",
                  arrival->sent, SPAN_ARGS(node_full_name(key.ref.graph, key.ref.node)));
    } else if (!arrival->data) {
        views_answer_description(sender->rank, key, arrival->type, &arrival->shape, arrival->size, NULL);
    } else {
        struct tensor *values = tensor_new(arrival->type, &arrival->shape, blob_pin(arrival->data),
                                           &arrival->stats, &upload->refusal);
        drop_data(upload, arrival); /* the cache charges it from here on */
        views_answer_values(sender->session, sender->rank, key, values);
        tensor_release(values);
    }
}

/* Does a turn's work on the oldest tensor. */
static void catch_up(struct upload *upload, const struct sender *sender)
{
    struct arrival *oldest = STAILQ_FIRST(&upload->arrivals);
    if (oldest->data && oldest->is_described) {
        size_t reach =
            MIN(oldest->data->len, oldest->stats.count * datatype_size(oldest->type) + STATISTICS_PER_TURN);
        stats_follow(&oldest->stats, (struct span){ blob_span(oldest->data).ptr, reach });
        if (reach < oldest->data->len)
            return;
    }
    if (!oldest->is_complete)
        return;
    if (oldest->key.ref.graph)
        hand_over(upload, oldest, sender);
    drop_oldest(upload);
}

bool rpc_values_receive(struct call *call, struct span piece, bool ends_message)
{
    struct sender sender;
    struct upload *upload = upload_of(call, &sender);
    if (!upload)
        return false;
    if (!upload->newest) {
        upload->newest = xcalloc(1, sizeof *upload->newest);
        upload->newest->data = blob_new();
        STAILQ_INSERT_TAIL(&upload->arrivals, upload->newest, in_order);
    }
    for (struct span content; piece.len; add_content(upload, upload->newest, content))
        if (!splitter_feed(&upload->splitter, &piece, &content, &call->error))
            return false;
    if (ends_message && !end_chunk(call, upload, sender.rank))
        return false;
    catch_up(upload, &sender);
    return true;
}

enum outcome rpc_values_finish(struct call *call)
{
    struct sender sender;
    struct upload *upload = upload_of(call, &sender);
    if (!upload)
        return FAILED;
    if (!STAILQ_EMPTY(&upload->arrivals)) {
        STAILQ_FIRST(&upload->arrivals)->is_complete = true;
        catch_up(upload, &sender);
        return AGAIN;
    }
    call->error = upload->refusal;
    return call->error.kind ? FAILED : DONE;
}
