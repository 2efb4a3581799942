#include "streams/lineage/row.h"

enum { FIRST_MARK = 2, MOST_SCALAR_METRICS = 5000 };

const struct lineage_column LINEAGE_COLUMNS[LINEAGE_COLUMN_COUNT] = {
    { "loss_function", COLUMN_TEXT },
    { "train_dataset_path", COLUMN_TEXT },
    { "train_dataset_count", COLUMN_INTEGER },
    { "test_dataset_path", COLUMN_TEXT },
    { "test_dataset_count", COLUMN_INTEGER },
    { "network", COLUMN_TEXT },
    { "optimizer", COLUMN_TEXT },
    { "learning_rate", COLUMN_NUMBER },
    { "epoch", COLUMN_INTEGER },
    { "batch_size", COLUMN_INTEGER },
    { "device_num", COLUMN_INTEGER },
    { "loss", COLUMN_NUMBER },
    { "model_size", COLUMN_INTEGER },
    { "dataset_mark", COLUMN_TEXT },
};

void lineage_row_free(struct lineage_row *row)
{
    json_decref(row->columns);
    json_decref(row->metrics);
    json_decref(row->user);
    json_decref(row->pipeline);
    *row = (struct lineage_row){ 0 };
}

static void start_afresh(struct lineage_row *row)
{
    lineage_row_free(row);
    *row = (struct lineage_row){ json_object(), json_object(), json_object(), json_object() };
}

/* Either may be NULL, which jansson takes as nothing to do. */
static void apply(struct lineage_row *row, const struct lineage_events *events)
{
    bool is_training = events->train || events->pipeline;
    if (!is_training && !events->evaluation)
        return;
    if (is_training || !row->columns)
        start_afresh(row);
    json_object_update(row->columns, events->train);
    json_object_update(row->pipeline, events->pipeline);
    json_object_update(row->user, events->user);
    if (events->evaluation) {
        json_object_update(row->columns, events->evaluation);
        json_object_del(row->columns, "metric");
        json_object_clear(row->metrics);
        json_object_update(row->metrics, json_object_get(events->evaluation, "metric"));
    }
}

/* A row is built, written and freed whole, so it takes only so many. Those with the shortest names stay,
 * since the rest tend to be one for each layer. */
static void add_last_scalars(json_t *metrics, struct run *run)
{
    size_t count, of_length[UINT8_MAX + 1] = { 0 };
    struct tag *const *tags = run_sorted_tags(run, TAG_SCALAR, false, &count);
    for (size_t i = 0; i < count; i++)
        of_length[MIN(tags[i]->name.len, UINT8_MAX)]++;
    for (size_t length = 0, room = MOST_SCALAR_METRICS; length <= UINT8_MAX; room -= of_length[length++])
        of_length[length] = MIN(of_length[length], room);
    for (size_t i = 0; i < count; i++) {
        size_t *left = &of_length[MIN(tags[i]->name.len, UINT8_MAX)];
        if (*left) {
            --*left;
            json_object_set_new(metrics, tags[i]->name.ptr, lineage_number(tag_last(tags[i]).value));
        }
    }
}

static void fill_from_tensorboard(struct lineage_row *row, struct run *run, json_t *hparams)
{
    start_afresh(row);
    row->is_tensorboard = true;
    json_object_update(row->user, hparams);
    add_last_scalars(row->metrics, run);
}

/* Of each format the newest file counts, but MLflow has a file for each. YAML goes over TensorBoard's, where
 * PyTorch writes a boolean as a number. */
json_t *lineage_row_hparams(const struct run *run)
{
    static const enum log_kind weakest_first[] = { LOG_TRAINER, LOG_TENSORBOARD, LOG_SETTINGS,
                                                   LOG_MLFLOW_PARAMETER };
    json_t *hparams = run->job_setup;
    VECTOR_FOREACH (file, &run->files)
        if ((*file)->kind == LOG_TENSORBOARD && (*file)->lineage.train) /* Trainer's arguments */
            hparams = (*file)->lineage.train;
    hparams = json_copy(hparams);
    for (const enum log_kind *kind = weakest_first; kind < weakest_first + COUNT_OF(weakest_first); kind++) {
        const struct log_file *newest = NULL;
        VECTOR_FOREACH (each, &run->files) {
            const struct log_file *file = *each;
            if (file->kind != *kind || !file->lineage.user)
                continue;
            hparams = hparams ? hparams : json_object();
            if (*kind == LOG_MLFLOW_PARAMETER || *kind == LOG_SETTINGS)
                json_object_update(hparams, file->lineage.user);
            else if (!newest || *kind != LOG_TRAINER || file->modified >= newest->modified)
                newest = file;
        }
        json_object_update(hparams, newest ? newest->lineage.user : NULL);
    }
    return hparams;
}

bool lineage_row_build(struct lineage_row *row, struct run *run)
{
    *row = (struct lineage_row){ 0 };
    bool has_hparams = run->job_setup;
    VECTOR_FOREACH (file, &run->files) {
        if ((*file)->kind == LOG_LINEAGE)
            apply(row, &(*file)->lineage);
        else
            has_hparams |= (*file)->lineage.user != NULL;
    }
    json_t *hparams = has_hparams && !row->columns ? lineage_row_hparams(run) : NULL;
    if (hparams)
        fill_from_tensorboard(row, run, hparams);
    json_decref(hparams);
    return row->columns != NULL;
}

void lineage_row_mark(struct lineage_row *row, struct runs *runs)
{
    char *text = memory_or_abort(json_dumps(row->pipeline, JSON_COMPACT | JSON_SORT_KEYS));
    bool added;
    struct map_entry *entry = map_insert(&runs->pipeline_marks, span_of(text), &added);
    if (added) {
        entry->key = arena_copy(&runs->arena, span_of(text)).ptr;
        entry->index = FIRST_MARK + runs->pipeline_marks.count - 1;
    }
    json_object_set_new(row->columns, "dataset_mark", json_sprintf("%zu", entry->index));
    free(text);
}

/* The key after the prefix, or NULL. */
static const char *key_after(const char *name, struct span prefix)
{
    struct span rest = span_of(name);
    return span_skip(&rest, prefix) && rest.len ? rest.ptr : NULL;
}

bool lineage_row_column_class(const char *name, enum column_class *class)
{
    for (size_t i = 0; i < LINEAGE_COLUMN_COUNT; i++) {
        *class = LINEAGE_COLUMNS[i].class;
        if (strcmp(name, LINEAGE_COLUMNS[i].name) == 0)
            return true;
    }
    *class = key_after(name, SPAN(LINEAGE_METRIC_PREFIX)) ? COLUMN_NUMBER : COLUMN_ANY;
    return *class == COLUMN_NUMBER || key_after(name, SPAN(LINEAGE_USER_PREFIX));
}

json_t *lineage_row_get(const struct lineage_row *row, const char *name)
{
    const char *metric = key_after(name, SPAN(LINEAGE_METRIC_PREFIX)),
               *user = key_after(name, SPAN(LINEAGE_USER_PREFIX));
    return metric ? json_object_get(row->metrics, metric)
           : user ? json_object_get(row->user, user)
                  : json_object_get(row->columns, name);
}
