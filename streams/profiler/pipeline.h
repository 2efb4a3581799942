/* How data reaches a device: the dataset's operators, the queue on the host, the queue on the device, and
 * the processors that fill them. The functions follow turn.h. */
#pragma once

#include "streams/profiler/files.h"
#include "streams/profiler/profile.h"

enum { QUEUE_EMPTY_PERCENT = 30, CPU_BUSY_PERCENT = 80 }; /* more is a finding */

/* Either may be absent. */
const struct parsed_file *pipeline_host_queue(struct profile *profile, struct span device);
const struct parsed_file *pipeline_device_queue(struct profile *profile, struct span device);

/* The host queue's samples, or with a COST_ its costs of that kind, in the order of their batches. */
enum { HOST_SAMPLES = -1 };
const struct table_selection *pipeline_host_lines(struct turn *turn, const struct parsed_file *host,
                                                  int which);

/* How long the device waited for a batch, by its row in the device queue. */
double pipeline_wait_ms(const struct parsed_file *feed, size_t index);

enum pipeline_stage { STAGE_PROCESSING, STAGE_TRANSMISSION, STAGE_NONE };
enum pipeline_stage pipeline_bottleneck(const struct parsed_file *host, const struct parsed_file *feed);

/* The operators whose queues show them to be slow, as rows of PIPELINE_FILE, in the order to report them. */
const struct sheet *pipeline_slow_operators(struct profile *profile, struct span device);

/* "type_id/type_id…" of the operators that `wanted` accepts, or of all. NULL when the turn is over. */
const struct buffer *pipeline_names(struct turn *turn, const struct sheet *operators,
                                    bool (*wanted)(const struct cell *, const char *), const char *type);
bool pipeline_is_leaf(const struct cell *row);

/* Samples of the processors' load, each labelled with the step in which it was taken. */
struct cpu_use {
    const struct json_node *root;
    int64_t step_total;
    struct sheet *labels; /* one column: the step, or null before the first. Empty if there are no steps */
    size_t from, to;      /* the samples to keep */
};

/* Keeps the samples of the steps from `first` to `last`; NAN stands for the final one. */
const struct cpu_use *cpu_use_load(struct profile *profile, struct span device, double first, double last);

static inline bool pipeline_keeps_cpu_use(const struct cpu_use *use, size_t sample)
{
    return sample >= use->from && sample < use->to;
}

/* The rounded mean of the samples that are kept; `if_empty` if there are none. */
bool cpu_use_mean(struct turn *turn, const struct cpu_use *use, const struct json_node *series,
                  double if_empty, double *mean);

/* How busy the processors were over all steps, in percent; 0 if that was not recorded. */
bool cpu_use_busy(struct profile *profile, struct span device, double *percent);
