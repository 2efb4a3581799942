/* poll-data: one event of the session's feed, when it comes. */
#include "handlers/api/graph/json.h"
#include "handlers/mindinsight/debugger/events.h"
#include "handlers/mindinsight/debugger/lookup.h"
#include "handlers/mindinsight/debugger/metadata.h"

enum { POLL_SECONDS = 25 };

struct poll {
    uint64_t wanted;
    uint64_t first; /* the feed's at the request's arrival: a reset changes it */
    struct graph_json *graph;
};

static enum outcome reply_position(struct request *req, struct span position)
{
    struct buffer *out = reply_begin(req);
    emit_object(out, "metadata");
    emit_span(out, "pos", position);
    emit_object_end(out);
    return reply_end(req);
}

static enum outcome write_graph(struct request *req, struct poll *poll)
{
    struct buffer *out = reply_json(req);
    if (graph_json_step(poll->graph, out) == AGAIN)
        return AGAIN;
    emit_object_end(out);
    return reply_end(req);
}

static enum outcome reply_event(struct request *req, struct poll *poll, const struct feed_event *event)
{
    struct buffer *out = reply_json(req);
    const struct graph_view *view = graph_set_view(&req->arena, &event->graphs, SPAN(""));
    if (!view) {
        reply_attach_blob(req, event->json);
        return DONE;
    }
    struct graph_ref top;
    graph_set_view_find(view, SPAN(""), &top);
    buffer_add(out, (struct span){ event->json->data, event->json->len - 1 }); /* its object stays open */
    emit_object(out, "graph");
    graph_json_names(out, "graph_names", &event->graphs);
    poll->graph = graph_json_listing(&req->arena, "nodes", view, top, NULL);
    return write_graph(req, poll);
}

static enum outcome poll_data(struct request *req)
{
    struct feed *feed = &events_of(session_of(req))->feed;
    struct poll *poll = req->state;
    if (!poll) {
        req->state = poll = ARENA_NEW(&req->arena, struct poll);
        poll->first = feed->first;
        if (!feed_parse_position(request_query(req, "pos"), &poll->wanted))
            return error_set(&req->error, &DEBUGGER_BAD_VALUE, "'pos' must be 0, or the pos of an event");
    }
    if (poll->graph)
        return write_graph(req, poll);
    if (poll->first != feed->first)
        return reply_position(req, SPAN("0"));
    const struct feed_event *event = feed_read(feed, poll->wanted);
    if (event)
        return reply_event(req, poll, event);
    return req->timed_out ? reply_position(req, request_query(req, "pos"))
                          : request_park(req, &feed->readers, POLL_SECONDS);
}

static const struct route routes[] = {
    { HTTP_GET, "/poll-data", poll_data, "The next event; waits up to 25 s." },
};

const struct route_table PEER_POLL_ROUTES = { MINDINSIGHT_SESSION, ROUTES(routes),
                                              .prepare = lookup_peer_session };
