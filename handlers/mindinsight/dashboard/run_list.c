/* MindInsight's lists of runs and of their tags. */
#include "handlers/mindinsight/dashboard/dashboard.h"
#include "streams/profiler/detect.h"

static const struct error_kind NO_SUCH_PLUGIN = { 400, "5054500B" };
static const struct error_kind NUL_IN_ID = { 400, "50545011" };

/* The graph that MindSpore ran, which the UI should open first. */
#define FINAL_GRAPH "ms_output_optimize.pb"

#define FIRST_LOAD_SECONDS 1

static void emit_plugins(struct buffer *out, struct run *run)
{
    emit_object(out, "plugins");
    for (enum tag_kind kind = 0; kind < TAG_TEXT; kind++)
        tags_emit(out, TAG_KIND_NAMES[kind], run, kind);
    for (enum graph_mode mode = 0; mode < GRAPH_MODES; mode++)
        tags_emit_graphs(out, GRAPH_KIND_NAMES[mode], run, mode, OFFER_MINDSPORE, FINAL_GRAPH);
    emit_object_end(out);
}

static void emit_cache_status(struct buffer *out, const struct run *run)
{
    const char *word = run_status(run).is_loaded ? "CACHED" : "CACHING";
    emit_string(out, "cache_status", run_has_summaries(run) ? word : "NOT_IN_CACHE");
}

/* MindInsight names a profile's folder from the run's. */
static void emit_profile(struct buffer *out, const struct run *run)
{
    const struct run_extras *extras = &run->extras;
    if (!extras->profile)
        emit_null(out, "profiler_dir");
    else
        emit_format(out, "profiler_dir", "./%s",
                    strcmp(extras->profile, run->id) ? basename(extras->profile) : "");
    emit_string(out, "profiler_type", detect_profile_type(extras->profile_marks));
    if (detect_graph_mode(extras->profile_marks))
        emit_string(out, "graph_mode", detect_graph_mode(extras->profile_marks));
}

static void write_job(struct request *req, size_t index)
{
    struct run *run = runs_find(req->context, ((struct names *)req->state)->items[index]);
    if (!run)
        return;
    struct buffer *out = reply_json(req);
    struct run_status status = run_status(run);
    emit_object(out, NULL);
    emit_string(out, "train_id", run->id);
    emit_string(out, "relative_path", run->id);
    dashboard_emit_time(out, "create_time", status.created);
    dashboard_emit_time(out, "update_time", status.updated);
    emit_uint(out, "summary_files",
              run_count_files(run, LOG_SUMMARY) + run_count_files(run, LOG_TENSORBOARD));
    emit_uint(out, "graph_files", run_count_files(run, LOG_MODEL));
    emit_uint(out, "lineage_files", run_count_files(run, LOG_LINEAGE));
    emit_cache_status(out, run);
    emit_bool(out, "is_integrity", !status.is_damaged);
    emit_string(out, "dump_dir", run->extras.dumps.count ? run->extras.dumps.items[0] : NULL);
    emit_profile(out, run);
    emit_plugins(out, run);
    emit_object_end(out);
}

static enum outcome train_jobs(struct request *req)
{
    struct runs *runs = req->context;
    struct names *ids = req->state;
    if (!ids) {
        ids = req->state = ARENA_NEW(&req->arena, struct names);
        struct span id = request_query(req, "train_id");
        *ids = dashboard_newest_runs(&req->arena, runs, dashboard_date_of);
        size_t total = ids->count;
        if (!dashboard_page(req, ids))
            return FAILED;
        if (id.len) {
            *ids = lookup_all(req, "train_id");
            ids->count = total = lookup_run_if_any(runs, id) != NULL;
        }
        struct buffer *out = reply_begin(req);
        emit_span(out, "name", runs_name(runs));
        emit_uint(out, "total", total);
        bool is_loading = !runs->is_listed || loader_has_lineage_to_read(&runs->loader);
        emit_string(out, "load_status", is_loading ? "loading" : "loaded");
        emit_array(out, "train_jobs");
    }
    return long_reply_each(req, &ids->at, ids->count, write_job) == DONE ? long_reply_end(req)
                                                                         : long_reply_again(req);
}

static enum outcome plugins(struct request *req)
{
    struct runs *runs = req->context;
    struct span id, update = request_query(req, "manual_update");
    if (!query_required(req, "train_id", &id))
        return FAILED;
    bool wants_update = span_equal_nocase(update, SPAN("true"));
    if (update.len && !wants_update && !span_equal_nocase(update, SPAN("false")))
        return error_set(&req->error, &BAD_VALUE, "'manual_update' must be true or false");
    if (span_find(id, SPAN("\0")))
        return error_set(&req->error, &NUL_IN_ID, "'train_id' holds a NUL");
    /* The UI asks once, so half a list of tags would stay on the screen. */
    struct run *run = lookup_run_if_any(runs, id);
    if ((run ? !run->was_loaded && !run_status(run).is_loaded : !runs->is_listed) && !req->timed_out)
        return request_park(req, runs_waiters(runs), FIRST_LOAD_SECONDS);
    run = lookup_run(req, runs, id);
    if (wants_update)
        scan_folder(&runs->scan, run ? run->path : runs->roots.items->path);
    if (!run)
        return FAILED;
    emit_plugins(reply_begin(req), run);
    return reply_end(req);
}

static enum outcome single_job(struct request *req)
{
    struct span id, plugin;
    if (!query_required(req, "train_id", &id) || !query_required(req, "plugin_name", &plugin))
        return FAILED;
    enum tag_kind kind = tag_kind_named(plugin);
    enum graph_mode mode = span_is(plugin, GRAPH_KIND_NAMES[GRAPH_OPTIMISED]) ? GRAPH_OPTIMISED : GRAPH_PLAIN;
    bool is_graph = span_is(plugin, GRAPH_KIND_NAMES[mode]);
    if (!is_graph && kind >= TAG_TEXT)
        return error_set(&req->error, &NO_SUCH_PLUGIN, "there is no plugin '%s'", plugin.ptr);
    struct run *run = lookup_summaries(req, id);
    if (!run)
        return FAILED;
    struct buffer *out = reply_json(req);
    long_reply_begin(req, "train_jobs");
    emit_object(out, NULL);
    emit_string(out, "id", run->id);
    emit_string(out, "name", run->id);
    if (is_graph)
        tags_emit_graphs(out, "tags", run, mode, OFFER_MINDSPORE, NULL);
    else
        tags_emit(out, "tags", run, kind);
    emit_object_end(out);
    return long_reply_end(req);
}

static void write_cache_result(struct request *req, size_t index)
{
    struct runs *runs = req->context;
    const json_t *id = json_array_get(json_object_get(req->parsed_body, "train_ids"), index);
    const struct run *run = lookup_run_if_any(runs, field_span(id));
    if (!run)
        return;
    scan_folder(&runs->scan, run->path);
    struct buffer *out = reply_begin(req);
    emit_string(out, "train_id", run->id);
    emit_cache_status(out, run);
    emit_object_end(out);
}

static enum outcome train_job_caches(struct request *req)
{
    struct fields body = { request_object(req, &MISSING_PARAMETER), &WRONG_TYPE, &req->error };
    json_t *ids = NULL;
    if (!req->state) {
        if (!body.json || !field_strings(body, "train_ids", &ids))
            return FAILED;
        if (!ids)
            return error_set(&req->error, &MISSING_PARAMETER, "the body has no 'train_ids'");
        req->state = ARENA_NEW(&req->arena, size_t);
        long_reply_begin(req, "cache_result");
    }
    size_t count = json_array_size(json_object_get(body.json, "train_ids"));
    return long_reply_each(req, req->state, count, write_cache_result) == DONE ? long_reply_end(req)
                                                                               : long_reply_again(req);
}

static const struct route routes[] = {
    { HTTP_GET, "/train-jobs", train_jobs, "The runs, dumps and profiles." },
    { HTTP_GET, "/plugins", plugins, "A run's tags by kind." },
    { HTTP_GET, "/single-job", single_job, "The tags of one kind." },
    { HTTP_POST, "/train-job-caches", train_job_caches, "How far runs have loaded.",
      .takes_large_body = true },
};

const struct route_table PEER_RUN_LIST_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
