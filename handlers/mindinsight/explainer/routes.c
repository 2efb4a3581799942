/* What MindSpore XAI has recorded: jobs, their samples, their scores and their pictures. */

#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "handlers/mindinsight/explainer/explainer.h"

#define MAX_MANIFEST_BYTES (64 * KIB)

static double date_of_job(const struct run *run)
{
    const struct log_file *file = run_explain_file(run);
    return file ? file->modified : NAN;
}

/* NULL if the job has none, or it is broken. */
static json_t *read_manifest(const struct app *app, const struct run *run, const struct log_file *file)
{
    struct arena scratch = { 0 };
    struct error ignored;
    struct buffer text = { 0 };
    struct span name = arena_format(&scratch, "_explain_%" PRId64 "/manifest.json", file->timestamp);
    const char *path = file_resolve_inside(&scratch, run->path, name, app->follow_links, &ignored);
    json_t *manifest = NULL;
    if (path && file_read_all(path, MAX_MANIFEST_BYTES, &text, &ignored)) {
        struct span content = span_without_mark(buffer_span(&text));
        manifest = json_loadb(content.ptr, content.len, 0, NULL);
    }
    buffer_free(&text);
    arena_release(&scratch);
    return manifest;
}

static void write_job(struct request *req, size_t index)
{
    const struct app *app = req->context;
    const struct run *run = runs_find(app->runs, ((struct names *)req->state)->items[index]);
    const struct log_file *file = run ? run_explain_file(run) : NULL;
    if (!file)
        return;
    json_t *manifest = read_manifest(app, run, file);
    struct buffer *out = reply_begin(req);
    emit_string(out, "train_id", run->id);
    dashboard_emit_time(out, "create_time", (double)file->timestamp);
    dashboard_emit_time(out, "update_time", file->modified);
    emit_bool(out, "saliency_map", !json_is_false(json_object_get(manifest, "saliency_map")));
    emit_bool(out, "hierarchical_occlusion",
              json_is_true(json_object_get(manifest, "hierarchical_occlusion")));
    emit_object_end(out);
    json_decref(manifest);
}

static enum outcome list_jobs(struct request *req)
{
    struct runs *runs = ((struct app *)req->context)->runs;
    struct names *ids = req->state;
    if (!ids) {
        ids = req->state = ARENA_NEW(&req->arena, struct names);
        *ids = dashboard_newest_runs(&req->arena, runs, date_of_job);
        struct buffer *out = reply_begin(req);
        emit_span(out, "name", runs_name(runs));
        emit_uint(out, "total", ids->count);
        emit_array(out, "explain_jobs");
        if (!dashboard_page(req, ids))
            return FAILED;
    }
    return long_reply_each(req, &ids->at, ids->count, write_job) == DONE ? long_reply_end(req)
                                                                         : long_reply_again(req);
}

struct class_counts {
    size_t samples, with_maps, with_layers;
};

struct census {
    struct explainer_job job;
    size_t at, shown;
    size_t label_count, labels_written;
    struct class_counts *classes;
};

static void count_sample(struct request *req, size_t index)
{
    struct census *census = req->state;
    const struct explained_sample *sample = census->job.explanation->samples.items[index];
    if (!sample->image.len)
        return;
    census->shown++;
    VECTOR_FOREACH (inference, &sample->inferences) {
        if (inference->label >= census->label_count)
            continue;
        bool has_map = false;
        VECTOR_FOREACH (heatmap, &sample->heatmaps)
            has_map |= heatmap->label == inference->label;
        struct class_counts *counts = &census->classes[inference->label];
        counts->samples++;
        counts->with_maps += has_map;
        counts->with_layers += explanation_occlusion(sample, inference->label) != NULL;
    }
}

static void write_class(struct request *req, size_t label)
{
    const struct census *census = req->state;
    struct buffer *out = reply_begin(req);
    emit_uint(out, "id", label);
    emit_span(out, "label", census->job.explanation->labels.names.items[label]);
    emit_uint(out, "sample_count", census->classes[label].samples);
    emit_uint(out, "saliency_sample_count", census->classes[label].with_maps);
    emit_uint(out, "hoc_sample_count", census->classes[label].with_layers);
    emit_object_end(out);
}

static void emit_names(struct buffer *out, const char *key, const struct name_list *list)
{
    emit_array(out, key);
    VECTOR_FOREACH (name, &list->names)
        emit_span(out, NULL, *name);
    emit_array_end(out);
}

static enum outcome describe_job(struct request *req)
{
    struct census *census = req->state ? req->state : (req->state = ARENA_NEW(&req->arena, struct census));
    const struct explainer_job *job = &census->job;
    if (!job->explanation) {
        enum outcome outcome = explainer_job_of_query(req, &census->job);
        if (outcome != DONE)
            return outcome;
        census->label_count = job->explanation->labels.names.count;
        census->classes = arena_alloc(&req->arena, census->label_count, sizeof *census->classes);
        long_reply_begin(req, "classes");
    }
    if ((!census->labels_written &&
         long_reply_each(req, &census->at, job->explanation->samples.count, count_sample) == AGAIN) ||
        long_reply_each(req, &census->labels_written, census->label_count, write_class) == AGAIN)
        return AGAIN;
    struct buffer *out = reply_json(req);
    emit_array_end(out);
    emit_span(out, "train_id", job->id);
    dashboard_emit_time(out, "create_time", job->created);
    dashboard_emit_time(out, "update_time", job->updated);
    emit_uint(out, "sample_count", census->shown);
    emit_object(out, "saliency");
    emit_double(out, "min_confidence", EXPLANATION_MIN_CONFIDENCE);
    emit_names(out, "explainers", &job->explanation->explainers);
    emit_names(out, "metrics", &job->explanation->metrics);
    emit_object_end(out);
    emit_object(out, "uncertainty");
    emit_bool(out, "enabled", job->explanation->has_uncertainty);
    emit_object_end(out);
    emit_string(out, "status", job->is_loaded ? "LOADED" : "LOADING");
    return reply_end(req);
}

struct scores {
    struct explainer_job job;
    size_t first; /* the first benchmark of the explainer that is being written */
    size_t labels_written, label_count;
    bool is_open;
};

#define ALL_LABELS SIZE_MAX

/* The explainer's scores by each metric, for one label or over all. */
static void emit_evaluations(struct buffer *out, const struct scores *scores, size_t label)
{
    const struct explanation *explanation = scores->job.explanation;
    emit_array(out, "evaluations");
    VECTOR_FOREACH (benchmark, &explanation->benchmarks) {
        if (!span_equal(benchmark->explainer, explanation->benchmarks.items[scores->first].explainer) ||
            (label != ALL_LABELS && label >= benchmark->label_count))
            continue;
        emit_object(out, NULL);
        emit_span(out, "metric", benchmark->metric);
        emit_double(out, "score", label == ALL_LABELS ? benchmark->score : benchmark->label_scores[label]);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static void write_class_scores(struct request *req, size_t label)
{
    const struct scores *scores = req->state;
    struct buffer *out = reply_begin(req);
    emit_span(out, "label", scores->job.explanation->labels.names.items[label]);
    emit_evaluations(out, scores, label);
    emit_object_end(out);
}

/* False if an earlier benchmark is of the same explainer, which has then been written. */
static bool open_explainer(struct buffer *out, struct scores *scores)
{
    const struct benchmark *first = &scores->job.explanation->benchmarks.items[scores->first];
    scores->labels_written = scores->label_count = 0;
    VECTOR_FOREACH (benchmark, &scores->job.explanation->benchmarks) {
        if (!span_equal(benchmark->explainer, first->explainer))
            continue;
        if (benchmark < first)
            return false;
        scores->label_count = MAX(scores->label_count, benchmark->label_count);
    }
    emit_object(out, NULL);
    emit_span(out, "explainer", first->explainer);
    emit_evaluations(out, scores, ALL_LABELS);
    emit_array(out, "class_scores");
    return true;
}

static enum outcome list_scores(struct request *req)
{
    struct scores *scores = req->state ? req->state : (req->state = ARENA_NEW(&req->arena, struct scores));
    if (!scores->job.explanation) {
        enum outcome outcome = explainer_job_of_query(req, &scores->job);
        if (outcome != DONE)
            return outcome;
        long_reply_begin(req, "explainer_scores");
    }
    if (scores->first == scores->job.explanation->benchmarks.count)
        return long_reply_end(req);
    if (scores->is_open || (scores->is_open = open_explainer(reply_json(req), scores))) {
        if (long_reply_each(req, &scores->labels_written, scores->label_count, write_class_scores) == AGAIN)
            return long_reply_again(req);
        long_reply_end(req);
    }
    scores->is_open = false;
    scores->first++;
    return long_reply_again(req);
}

static const struct route routes[] = {
    { HTTP_GET, "/explain-jobs", list_jobs, "The runs with explanations." },
    { HTTP_GET, "/explain-job", describe_job, "One of them." },
    { HTTP_GET, "/evaluation", list_scores, "Its explainers' scores." },
    { HTTP_POST, "/saliency", explainer_list_samples, "Samples with saliency maps.",
      .data = &(const bool){ false } },
    { HTTP_POST, "/hoc", explainer_list_samples, "Samples with occlusion layers.",
      .data = &(const bool){ true } },
    { HTTP_GET, "/image", explainer_send_picture, "A sample or an overlay." },
};

const struct route_table PEER_EXPLAINER_ROUTES = { EXPLAINER_PREFIX, ROUTES(routes) };
