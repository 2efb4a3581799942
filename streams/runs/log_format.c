#include "streams/runs/log_format.h"

#include "streams/jobs/history.h"
#include "streams/runs/ingest.h"

static struct span leading_digits(struct span text)
{
    size_t count = 0;
    while (count < text.len && text.ptr[count] >= '0' && text.ptr[count] <= '9')
        count++;
    return (struct span){ text.ptr, count };
}

/* The first digits that follow `word` anywhere in the name. */
static struct span digits_after(struct span name, struct span word)
{
    for (const char *found; (found = span_find(name, word));) {
        span_take(&name, (size_t)(found - name.ptr) + word.len);
        if (leading_digits(name).len)
            return leading_digits(name);
    }
    return SPAN("");
}

static bool is_tensorboard(struct span name)
{
    return span_find(name, SPAN("tfevents"));
}

static bool is_summary(struct span name)
{
    return digits_after(name, SPAN("summary.")).len;
}

static bool is_explanation(struct span name)
{
    return is_summary(name) && span_ends_with(name, SPAN("_explain"));
}

static bool is_lineage(struct span name)
{
    return is_summary(name) && span_ends_with(name, SPAN("_lineage"));
}

/* A profile's memory_usage_0.pb is no model. */
static bool is_model(struct span name)
{
    return span_ends_with(name, SPAN(".pb")) &&
           !(span_skip(&name, SPAN("memory_usage_")) && span_take(&name, leading_digits(name).len).len &&
             span_is(name, ".pb"));
}

static bool is_curves(struct span name)
{
    return span_ends_with(name, SPAN(JOB_CURVES_SUFFIX));
}

const struct log_format LOG_FORMATS[LOG_NONE] = {
    [LOG_MLFLOW_METRIC] = { NULL, ingest_mlflow_metric, .below = MLFLOW_METRICS "/", .holds_samples = true },
    [LOG_MLFLOW_PARAMETER] = { NULL, ingest_mlflow_parameter, .below = MLFLOW_PARAMETERS "/",
                               .is_read_whole = true },
    [LOG_TENSORBOARD] = { is_tensorboard, ingest_records, "tfevents.", .holds_samples = true,
                          .is_found_deep = true },
    [LOG_EXPLAIN] = { is_explanation, ingest_records, "summary." },
    [LOG_LINEAGE] = { is_lineage, ingest_records, "summary." },
    [LOG_SUMMARY] = { is_summary, ingest_records, "summary.", .holds_samples = true },
    [LOG_MODEL] = { is_model, ingest_model, .is_read_whole = true },
    [LOG_CURVES] = { is_curves, ingest_rows, .holds_samples = true },
    /* Lightning's, and Ultralytics'. */
    [LOG_TABLE] = { NULL, ingest_table, .names = "metrics.csv|results.csv", .holds_samples = true,
                    .is_found_deep = true },
    [LOG_TRAINER] = { NULL, ingest_trainer, .names = "trainer_state.json", .holds_samples = true,
                      .is_found_deep = true, .is_read_whole = true },
    [LOG_SETTINGS] = { NULL, ingest_settings, .names = "hparams.yaml|args.yaml", .is_found_deep = true,
                       .is_read_whole = true, .is_accessory = true },
    [LOG_MLFLOW_META] = { NULL, ingest_mlflow_meta, .names = "meta.yaml", .is_found_deep = true,
                          .is_read_whole = true, .is_accessory = true },
    [LOG_EMBEDDINGS] = { NULL, ingest_embeddings, .names = "projector_config.pbtxt", .is_found_deep = true,
                         .is_accessory = true },
};

enum log_kind log_format_of(struct span path)
{
    struct span folder, name;
    span_split_last(path, '/', &folder, &name);
    enum log_kind kind = 0;
    for (const struct log_format *row = LOG_FORMATS; kind < LOG_NONE; kind++, row++)
        if (row->below   ? span_starts_with(path, span_of(row->below))
            : row->names ? span_choice(name, row->names) >= 0
                         : row->is_named(name))
            break;
    return kind;
}

int64_t log_format_start_time(enum log_kind kind, struct span name)
{
    const char *word = LOG_FORMATS[kind].time_follows;
    int64_t time;
    return word && span_to_int(digits_after(name, span_of(word)), &time) ? time : 0;
}
