/* MindInsight's download in two steps: load prepares one file, and download hands it over once. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "handlers/mindinsight/debugger/events.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/tensor_view.h"
#include "proto/npy.h"
#include "streams/debugger/views.h"

static bool prepare(struct session *session, struct rank *rank, struct tensor_key key, struct span asked_as,
                    struct error *err)
{
    struct download *download = &events_of(session)->download;
    const struct tensor_entry *entry = cache_find(&rank->cache, key);
    if (!entry || entry->status == TENSOR_EMPTY || (entry->status == TENSOR_CACHED && !entry->values))
        return error_set(err, &DEBUGGER_BAD_VALUE, "%.*s has no values to download", SPAN_ARGS(asked_as));
    if (download->token && download->token->references > 1)
        return error_set(err, &DOWNLOAD_UNDER_WAY, "another tensor is being downloaded");
    bool is_dump = session->traits->is_recorded;
    struct tensor *values =
        is_dump && !entry->is_from_graph ? NULL : entry->values; /* a dump gives its file */
    if (!values && !is_dump && entry->bytes > rank->cache.budget->limit)
        return error_set(err, &OVER_LIMIT, "%.*s is larger than the tensor cache", SPAN_ARGS(asked_as));
    if (!values && !views_ask(rank, LEVEL_VALUES, &key, 1, SPAN(""), err))
        return false;

    events_drop_download(session, false);
    graph_pin(key.ref.graph);
    *download = (struct download){ .key = key, .rank = rank->id, .token = blob_new() };
    buffer_add(&download->asked_as, asked_as);
    if (values)
        events_take_values(session, rank, key, values, NULL);
    return true;
}

static enum outcome load(struct request *req)
{
    struct fields body = lookup_fields(req);
    struct span name = SPAN(""), graph_name = SPAN("");
    struct rank *rank;
    struct tensor_key key;
    if (!field_string(body, "name", &name) || !field_string(body, "graph_name", &graph_name) ||
        !(rank = lookup_rank_in_fields(req, body)) ||
        !lookup_tensor(req, rank, graph_name, name, &DEBUGGER_NO_GRAPH, &key))
        return FAILED;
    key.is_previous = span_is(field_span(json_object_get(body.json, "prev")), "true");
    if (session_of(req)->traits->is_recorded) {
        struct tensor_view asking = { rank, LEVEL_BASE };
        VECTOR_PUSH(&asking.keys, key);
        enum outcome outcome = tensor_view_ask(req, &asking);
        if (outcome != DONE)
            return outcome;
    }
    if (!prepare(session_of(req), rank, key, name, &req->error))
        return FAILED;
    emit_span(reply_begin(req), "node_name", name);
    return reply_end(req);
}

struct handover {
    const struct tensor *values;
    struct blob *data;
    struct blob *token;
};

static void name_the_file(struct request *req, struct tensor_key key)
{
    struct span scope, last;
    span_split_last(node_full_name(key.ref.graph, key.ref.node), '/', &scope, &last);
    reply_as_download(req, arena_format(&req->arena, "%.*s.%.*s.0.0.%" PRId64 ".output.%zu.NONE.npy",
                                        SPAN_ARGS(node_type(key.ref.graph, key.ref.node)), SPAN_ARGS(last),
                                        (int64_t)(clock_wall() * 100), key.slot));
}

static bool is_prepared(struct request *req, const struct download *download)
{
    struct span name = request_query(req, "name");
    const struct rank *rank = lookup_rank_in_query(req, "rank_id");
    struct tensor_key key;
    if (!rank || !lookup_tensor(req, rank, request_query(req, "graph_name"), name, &DEBUGGER_NO_GRAPH, &key))
        return false;
    return ((download->values || download->path) && span_equal(name, buffer_span(&download->asked_as)) &&
            download->key.is_previous == span_is(request_query(req, "prev"), "true")) ||
           error_set(&req->error, &NO_SUCH_DOWNLOAD, "'%.*s' is not the file that was last loaded",
                     SPAN_ARGS(name));
}

static bool attach_file(struct request *req, const char *path)
{
    uint64_t size;
    int fd = file_open(path, &size, &req->error);
    if (fd >= 0)
        reply_attach_file(req, fd, 0, size);
    return fd >= 0;
}

static struct handover *begin_handover(struct request *req)
{
    struct download *download = &events_of(session_of(req))->download;
    if (!is_prepared(req, download) || (download->path && !attach_file(req, download->path)))
        return NULL;
    struct handover *handover = ARENA_NEW(&req->arena, struct handover);
    struct buffer *out = reply_body(req, "application/octet-stream");
    handover->token = blob_pin(download->token);
    blob_release_with(&req->arena, &handover->token);
    blob_release_with(&req->arena, &handover->data);
    if (download->values) {
        handover->values = tensor_pin_in(&req->arena, download->values);
        npy_write_header(out, download->values->type, &download->values->shape);
    }
    name_the_file(req, download->key);
    events_drop_download(session_of(req), true);
    return handover;
}

static enum outcome download(struct request *req)
{
    if (!req->state && !(req->state = begin_handover(req)))
        return FAILED;
    struct handover *handover = req->state;
    if (!handover->values)
        return DONE;
    enum outcome state = tensor_export(handover->values, &handover->data);
    if (state == FAILED)
        return error_set(&req->error, &OVER_LIMIT, "there is no memory for the file");
    if (state == AGAIN)
        return AGAIN;
    reply_attach_blob(req, handover->data);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_POST, "/tensor-files/load", load, "Prepares a download.", .needs = NEEDS_BODY },
    { HTTP_GET, "/tensor-files/download", download, "Hands it over once, as `.npy`." },
};

const struct route_table PEER_DOWNLOAD_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                                  .prepare = lookup_peer_session };
