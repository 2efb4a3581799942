/* /metrics, in Prometheus's text format. */
#include "handlers/api/routes.h"

#include "handlers/app.h"
#include "reactor/grpc.h"
#include "streams/debugger/debugger.h"
#include "streams/runs/runs.h"

struct metric {
    const char *name, *help; /* a name that ends in _total is a counter's */
    const char *label;       /* NULL for one sample */
    struct {
        const char *of;
        double value;
    } samples[3];
};

static void write_metric(struct buffer *out, const struct metric *metric)
{
    const char *type = span_ends_with(span_of(metric->name), SPAN("_total")) ? "counter" : "gauge";
    buffer_format(out, "# HELP stepscope_%s %s\n# TYPE stepscope_%s %s\n", metric->name, metric->help,
                  metric->name, type);
    for (size_t i = 0; !i || (i < COUNT_OF(metric->samples) && metric->samples[i].of); i++) {
        buffer_format(out, "stepscope_%s", metric->name);
        if (metric->label)
            buffer_format(out, "{%s=\"%s\"}", metric->label, metric->samples[i].of);
        buffer_format(out, " %.15g\n", metric->samples[i].value);
    }
}

static enum outcome serve_metrics(struct request *req)
{
    static const struct grpc_stats port_off = { 0 };
    const struct app *app = req->context;
    const struct http_stats *http = http_stats(app->http);
    const struct grpc_stats *grpc = app->grpc ? grpc_stats(app->grpc) : &port_off;
    const struct loop_stats *loop = loop_stats(app->loop);
    const struct debugger *debugger = app->debugger;
    const struct tensor_budget *live = &debugger->host.live_budget, *dumps = &debugger->host.dump_budget;
    const uint64_t *told = debugger->host.findings_told;

    /* clang-format off */
#define BY(label, first, a, second, b) label, { { first, (double)(a) }, { second, (double)(b) } }
#define ONLY(value) NULL, { { NULL, (double)(value) } }
    const struct metric metrics[] = {
        { "connections", "Open connections.",
          BY("port", "http", http->connections, "debugger", grpc->connections) },
        { "parked", "Requests and calls that are waiting for something to happen.",
          BY("port", "http", http->parked, "debugger", grpc->parked) },
        { "requests_total", "Requests and calls received.",
          BY("port", "http", http->requests, "debugger", grpc->calls) },
        { "refusals_total", "Connections, requests and calls refused as malformed, unauthorised or past a limit.",
          BY("port", "http", http->refusals, "debugger", grpc->refusals) },
        { "sessions", "Sessions of named jobs and of dumps.",
          BY("source", "live", debugger_count(debugger, &SESSION_NAMED), "dump", debugger_count(debugger, &SESSION_DUMP)) },
        { "findings_total", "Findings that live jobs have reported, each once for all its ranks.", "level",
          { { "error", (double)told[LEVEL_ERROR] }, { "warning", (double)told[LEVEL_WARNING] }, { "note", (double)told[LEVEL_NOTE] } } },
        { "tensor_cache_bytes", "Tensor values held, or on their way.",
          BY("source", "live", live->used, "dump", dumps->used) },
        { "tensor_cache_limit_bytes", "The most that the tensor cache holds.",
          BY("source", "live", live->limit, "dump", dumps->limit) },
        { "runs", "Folders with logs, dumps or profiles.", ONLY(app->runs->by_id.count) },
        { "loop_stalls_total", "Callbacks that held the loop for over 25 ms.", ONLY(loop->slow_callbacks) },
        { "loop_longest_callback_seconds", "The longest that one callback has held the loop.", ONLY(loop->longest_seconds) },
    };
    /* clang-format on */
    struct buffer *out = reply_body(req, "text/plain; version=0.0.4; charset=utf-8");
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        write_metric(out, &metrics[i]);
    return DONE;
}

static const struct route routes[] = {
    { HTTP_GET, "/metrics", serve_metrics, "Gives metrics in Prometheus's text format.", "text/plain" },
};

const struct route_table METRICS_ROUTES = { "", ROUTES(routes), "The server" };
