/* A run of MLflow's file store. It has a file for each metric and for each parameter, named as that is. */
#include "base/field.h"
#include "proto/hparams.h"
#include "streams/runs/ingest.h"

static struct span key_of(const struct log_file *file)
{
    return span_of(file->name + strlen(LOG_FORMATS[file->kind].below));
}

/* Milliseconds and the value, then the step unless the file is very old, and then perhaps a data set. */
static bool take_point(struct ingest *ingest, struct span line)
{
    int64_t milliseconds;
    double value;
    line = span_trim(line);
    if (!line.len)
        return true;
    ingest->event.step = 0;
    if (!span_to_int(span_cut(&line, ' '), &milliseconds) || !span_to_double(span_cut(&line, ' '), &value) ||
        (line.ptr && !span_to_int(span_cut(&line, ' '), &ingest->event.step)))
        return false;
    ingest->event.wall_time = (double)milliseconds / 1000;
    return ingest_scalar(ingest, key_of(ingest->file), value);
}

enum outcome ingest_mlflow_metric(struct ingest *ingest, int fd)
{
    return ingest_text_lines(ingest, fd, take_point);
}

enum outcome ingest_mlflow_parameter(struct ingest *ingest, int fd)
{
    struct lineage_events *events = &ingest->file->lineage;
    struct span text;
    lineage_events_clear(events);
    if (ingest_text_whole(ingest, fd, &text))
        hparams_set(events->user = json_object(), key_of(ingest->file), hparams_value(text));
    return DONE;
}

enum outcome ingest_mlflow_meta(struct ingest *ingest, int fd)
{
    json_t *meta = ingest_settings_read(ingest, fd);
    struct span name = field_text_of(meta, "run_name");
    bool is_deleted = span_is(field_text_of(meta, "lifecycle_stage"), "deleted");
    if (name.len)
        ingest->file->title =
            arena_format(&ingest->file->arena, "%.*s%s", SPAN_ARGS(name), is_deleted ? " (deleted)" : "").ptr;
    json_decref(meta);
    return DONE;
}
