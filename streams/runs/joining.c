#include "streams/runs/joining.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#define DIGITS "0123456789"

enum { MLFLOW_ID_LENGTH = 32, SHORTEST_UNIX_TIME = 9 };

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

/* As Python prints time.time(). */
static bool is_time(const char *name)
{
    size_t whole = strspn(name, DIGITS);
    return whole >= SHORTEST_UNIX_TIME && name[whole] == '.' && is_digits(name + whole + 1);
}

static bool is_checkpoint(const char *name)
{
    struct span rest = span_of(name);
    span_skip(&rest, SPAN("tmp-"));
    return (span_skip(&rest, SPAN("checkpoint-")) && is_digits(rest.ptr)) || span_is(rest, "last-checkpoint");
}

static bool is_mlflow_id(const char *name)
{
    return strlen(name) == MLFLOW_ID_LENGTH && strspn(name, DIGITS "abcdef") == MLFLOW_ID_LENGTH;
}

enum folder_part joining_part_of(const struct folder *folder)
{
    const struct folder *parent = folder->parent;
    struct span name = span_of(folder->name);
    if (!parent)
        return PART_NONE;
    if (parent->part == PART_MLFLOW || ((span_is(name, MLFLOW_METRICS) || span_is(name, MLFLOW_PARAMETERS)) &&
                                        is_mlflow_id(basename(parent->path))))
        return PART_MLFLOW;
    if (is_time(folder->name))
        return PART_HPARAMS;
    if (is_checkpoint(folder->name))
        return PART_CHECKPOINT;
    if (span_is(name, "train") || span_is(name, "validation"))
        return PART_KERAS;
    if (span_is(name, "runs"))
        return PART_TRAINER_RUNS;
    bool is_dated = fnmatch("*[0-3][0-9]_[0-2][0-9]-[0-5][0-9]-[0-6][0-9]_*", folder->name, 0) == 0;
    return parent->part == PART_TRAINER_RUNS && is_dated ? PART_TRAINER_EVENTS : PART_NONE;
}

static bool holds(const struct folder *folder, enum log_kind kind)
{
    return folder->kinds & 1u << kind;
}

bool joining_find_halves(const struct folder *folder, struct run *halves[RUN_HALVES])
{
    size_t count = 0;
    VECTOR_FOREACH (each, &folder->children) {
        const struct folder *child = *each;
        if (child->part == PART_KERAS && child->run && holds(child, LOG_TENSORBOARD) &&
            !holds(child, LOG_TABLE)) {
            halves[strcmp(child->name, "train") != 0] = child->run;
            count++;
        }
    }
    return count == RUN_HALVES && folder->part != PART_KERAS;
}

static bool is_trainer_output(const struct folder *folder)
{
    return VECTOR_ANY(child, &folder->children,
                      (*child)->part == PART_CHECKPOINT && holds(*child, LOG_TRAINER)) ||
           holds(folder, LOG_TRAINER);
}

/* NULL for a folder that stands alone. */
static struct folder *joined_to(const struct folder *folder)
{
    struct folder *above = folder->parent;
    switch (folder->part) {
    case PART_MLFLOW:
        while (above->part == PART_MLFLOW)
            above = above->parent;
        return holds(above, LOG_MLFLOW_META) ? above : NULL;
    case PART_HPARAMS:
        return holds(above, LOG_TENSORBOARD) && !above->holds_trials ? above : NULL;
    case PART_CHECKPOINT:
        return holds(folder, LOG_TRAINER) ? above : NULL;
    case PART_TRAINER_EVENTS: /* several may be trials that share an output folder */
        return above->children.count == 1 && is_trainer_output(above->parent) ? above->parent : NULL;
    case PART_KERAS:
    case PART_TRAINER_RUNS:
    case PART_NONE:
        break;
    }
    return NULL;
}

struct folder *joining_host_of(struct folder *folder)
{
    for (struct folder *above; (above = joined_to(folder));)
        folder = above;
    return folder;
}

/* False unless the file lies in a folder of add_hparams. `stem` is then the path to that folder's parent. */
static bool is_from_add_hparams(const struct log_file *file, struct span *stem)
{
    struct span folder, name;
    char text[NAME_MAX + 1];
    if (!file->lineage.user || !span_split_last(span_of(file->name), '/', &folder, &name))
        return false;
    span_split_last(folder, '/', stem, &name);
    snprintf(text, sizeof text, "%.*s", SPAN_ARGS(name));
    return is_time(text);
}

const struct log_file *joining_find_other_trial(const struct run *run)
{
    const struct log_file *previous = NULL;
    struct span stem, previous_stem = { 0 };
    VECTOR_FOREACH (file, &run->files) {
        if ((*file)->kind != LOG_TENSORBOARD || !is_from_add_hparams(*file, &stem))
            continue;
        if (previous && span_equal(stem, previous_stem) &&
            !json_equal(previous->lineage.user, (*file)->lineage.user))
            return *file;
        previous = *file;
        previous_stem = stem;
    }
    return NULL;
}
