#include "handlers/mindinsight/debugger/events.h"

#include "handlers/mindinsight/debugger/metadata.h"

struct events *events_of(struct session *session)
{
    if (!session->subscription) {
        session->subscription = xcalloc(1, sizeof(struct events));
        feed_init(&((struct events *)session->subscription)->feed);
    }
    return session->subscription;
}

void events_drop_download(struct session *session, bool keeps_token)
{
    struct download *download = &events_of(session)->download;
    graph_release(download->key.ref.graph);
    tensor_release(download->values);
    free(download->path);
    buffer_free(&download->asked_as);
    if (!keeps_token)
        blob_release(download->token);
    *download = (struct download){ .token = keeps_token ? download->token : NULL };
}

/* An event is the members that `json` has so far, and some parts of the metadata. */
static void publish(struct session *session, struct buffer *json, unsigned parts, struct graph_set graphs)
{
    struct feed *feed = &events_of(session)->feed;
    emit_object(json, "metadata");
    metadata_emit_members(json, session, parts);
    emit_string(json, "pos", feed_position_of(feed->next + 1).text);
    emit_object_end(json);
    emit_object_end(json);
    feed_append(feed, (struct feed_event){ blob_copy(buffer_span(json)), graphs });
    buffer_free(json);
}

static void serialise(struct session *session, enum event_kind kind, struct span detail)
{
    static const unsigned parts[] = {
        [EVENT_METADATA] = METADATA_FULL,
        [EVENT_MISMATCH] = METADATA_STATE | METADATA_VERSION,
        [EVENT_GRAPH] = METADATA_FULL,
        [EVENT_TENSOR] = METADATA_STATE | METADATA_STEP,
    };
    struct graph_set graphs = { 0 };
    struct buffer json = { 0 };
    buffer_reserve(&json, 500);
    emit_object(&json, NULL);
    if (kind == EVENT_GRAPH) {
        VECTOR_FOREACH (graph, &session->ranks.items[0]->graphs.graphs)
            VECTOR_PUSH(&graphs.graphs, graph_pin(*graph));
    } else if (kind == EVENT_HITS) {
        emit_bool(&json, "receive_watchpoint_hits", true);
    } else if (kind == EVENT_TENSOR) {
        emit_raw(&json, "receive_tensor", detail);
    }
    publish(session, &json, parts[kind], graphs);
}

void events_announce(struct session *session, enum event_kind kind, struct span detail)
{
    struct events *events = events_of(session);
    if (kind <= EVENT_TENSOR)
        serialise(session, kind, detail);
    if (kind == EVENT_JUMPED || kind == EVENT_JOB_GONE)
        events_drop_download(session, false);
    if (kind == EVENT_MOVED_ON || kind == EVENT_JOB_GONE)
        feed_reset(&events->feed);
    if (kind == EVENT_CLOSED) {
        feed_free(&events->feed);
        free(events);
    }
}

void events_take_values(struct session *session, const struct rank *rank, struct tensor_key key,
                        struct tensor *values, const char *path)
{
    struct download *download = &events_of(session)->download;
    const struct graph_ref *wanted = &download->key.ref;
    if (!wanted->graph || download->values || download->path || download->rank != rank->id ||
        download->key.slot != key.slot || download->key.is_previous != key.is_previous ||
        !span_equal(node_full_name(wanted->graph, wanted->node), node_full_name(key.ref.graph, key.ref.node)))
        return;
    download->values = values ? tensor_pin(values) : NULL;
    download->path = path ? xstrdup(path) : NULL;
    struct buffer json = { 0 };
    emit_object(&json, NULL);
    emit_bool(&json, "tensor_file", true);
    emit_span(&json, "node_name", buffer_span(&download->asked_as));
    publish(session, &json, METADATA_STATE | METADATA_STEP, (struct graph_set){ 0 });
}
