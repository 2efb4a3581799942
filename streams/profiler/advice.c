#include "streams/profiler/advice.h"

#include <inttypes.h>

#include "streams/profiler/cluster.h"
#include "streams/profiler/device.h"
#include "streams/profiler/pipeline.h"
#include "streams/profiler/steps.h"

struct rule {
    const char *kind, *unit;
    double limit;                         /* a figure over it is a finding */
    const char *remedy, *remedy_in_torch; /* the second where it differs */
};

static const struct rule INPUT_BOUND = {
    "input_bound",
    "%",
    10,
    "Raise num_parallel_workers on the slowest dataset operator, and train with dataset_sink_mode=True.",
    "Give the DataLoader more num_workers, with pin_memory=True and persistent_workers=True, or move costly "
    "transforms out of __getitem__.",
};
static const struct rule SLOW_UPDATE = {
    "slow_update",
    "%",
    25,
    "Split the gradients' AllReduce with all_reduce_fusion_config, so that it overlaps the backward pass.",
    "Pass fused=True or foreach=True to the optimizer, or take larger batches.",
};
static const struct rule UNEVEN_STEPS = {
    "uneven_steps",
    "×",
    2,
    "Open that step in the timeline. Compilation, a new input shape and saving a checkpoint are usual "
    "causes; "
    "leave the warm-up out of the profile.",
};
static const struct rule NO_STEPS = {
    "no_steps",
    "ms",
    0,
    "Give torch.profiler.profile a schedule, and call its step() after each batch.",
};
static const struct rule IDLE_DEVICE = {
    "idle_device",
    "%",
    50,
    "The host is not keeping up. Take larger batches, or use torch.compile or CUDA graphs.",
};
static const struct rule SMALL_OPERATORS = {
    "small_operators",
    "calls",
    2000,
    "Overhead outweighs the arithmetic. Replace Python loops with whole-tensor operations, or use "
    "torch.compile.",
};
static const struct rule SYNCS = {
    "syncs",
    "calls",
    2,
    "Keep running totals on the device, and call item() only when you log.",
};
static const struct rule MEMORY_GROWTH = {
    "memory_growth",
    "MiB",
    0.1,
    "Look for tensors that outlive their step, such as a loss that is kept without item() or detach().",
};
static const struct rule MEMORY_FULL = {
    "memory_full",
    "%",
    90,
    "Take smaller batches, use mixed precision, or recompute activations.",
};
static const struct rule DOMINANT_OPERATOR = {
    "dominant_operator",
    "%",
    30,
    "Tune here first: try a lower precision, another memory layout, or sizes that are multiples of 8.",
};
static const struct rule EMPTY_QUEUE = {
    "empty_queue",
    "%",
    QUEUE_EMPTY_PERCENT,
    "The dataset makes batches more slowly than they are used. Add workers, or cache the decoded samples.",
};
static const struct rule SLOW_DATASET = {
    "slow_dataset_operator",
    "%",
    0,
    "Raise its num_parallel_workers, or do its work once, before training.",
};
static const struct rule BUSY_CPU = {
    "busy_cpu",
    "%",
    CPU_BUSY_PERCENT,
    "More workers will not help. Prepare the data beforehand, or run fewer jobs on this host.",
};
static const struct rule STRAGGLER = {
    "straggler",
    "%",
    100 * CLUSTER_SPREAD_LIMIT,
    "Every rank waits for it. Compare its input time and its operators with another's, and check that the "
    "shards "
    "are the same size.",
};
static const struct rule COMMUNICATION = {
    "communication",
    "%",
    100 * CLUSTER_SHARE_LIMIT,
    "Accumulate gradients over several batches, or choose a parallel strategy that redistributes less.",
    "Accumulate gradients under no_sync(), or compress them with a communication hook.",
};
static const struct rule SLOW_LINK = {
    "slow_link",
    "%",
    100 * CLUSTER_SPREAD_LIMIT,
    "Check the cable, the switch port and the other traffic between those two.",
};
static const struct rule HEAVY_STAGE = {
    "heavy_stage",
    "%",
    100 * CLUSTER_SPREAD_LIMIT,
    "Move layers from it to a neighbouring stage.",
};

struct adviser {
    struct profile *profile;
    struct span device;
    struct sheet *pieces;
};

/* Adds a piece if the figure is over the rule's limit. A second one of a kind takes the first's place. */
PRINTF_LIKE(5, 6)
static void advise(struct adviser *self, const struct rule *rule, double figure, double weight,
                   const char *format, ...)
{
    if (!(figure > rule->limit) || isinf(figure))
        return;
    struct buffer finding = { 0 };
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&finding, format, arguments);
    va_end(arguments);
    struct cell *row = sheet_row(self->pieces, span_of(rule->kind));
    row[ADVICE_FIGURE] = cell_of_real(figure_round(figure, 1));
    row[ADVICE_UNIT] = cell_of_text(span_of(rule->unit));
    row[ADVICE_FINDING] = cell_of_text(arena_copy(self->profile->turn.arena, buffer_span(&finding)));
    row[ADVICE_REMEDY] = cell_of_text(
        span_of(self->profile->traces && rule->remedy_in_torch ? rule->remedy_in_torch : rule->remedy));
    row[ADVICE_WEIGHT] = cell_of_real(weight);
    buffer_free(&finding);
}

static double percent(double part, double whole)
{
    return 100 * figure_ratio(part, whole);
}

static bool look_at_means(struct adviser *self)
{
    const struct device *device = device_load(self->profile, self->device);
    if (!device)
        return false;
    struct step_times mean = device->mean;
    double input = percent(mean.input, mean.total), update = percent(mean.update, mean.total);
    double talk = percent(device->communication_ms, mean.total),
           full = percent(device->peak_bytes, device->capacity_bytes);
    advise(self, &INPUT_BOUND, input, input, "A step waits %.2f ms for its data, %.1f%% of its time.",
           mean.input, input);
    advise(self, &SLOW_UPDATE, update, update / 2, "Updating the weights takes %.2f ms, %.1f%% of a step.",
           mean.update, update);
    advise(self, &COMMUNICATION, talk, talk / 2, "Communication takes %.2f ms, %.1f%% of a step.",
           device->communication_ms, talk);
    advise(self, &MEMORY_FULL, full, 20, "Memory peaks at %.2f GiB, %.1f%% of the device's.",
           device->peak_bytes / GIB, full);
    return true;
}

static bool look_at_steps(struct adviser *self)
{
    struct turn *turn = &self->profile->turn;
    const struct parsed_file *file = steps_load(self->profile, self->device, NULL);
    if (!file)
        return false;
    struct sheet *steps = sheet_for_turn(turn, 2);
    TURN_FOR (turn, i, steps_count(file), return false) {
        struct cell *step = table_add_row(&steps->table);
        step[0] = cell_of_real(steps_ms(file, parsed_file_row(file, i), "total"));
        step[1] = cell_of_int(steps_number(file, i));
    }
    const struct table_selection *sorted = sheet_sort(turn, steps, 0);
    if (!sorted || sorted->count < 3)
        return sorted != NULL;
    const struct cell *longest = sheet_selected_row(sorted, sorted->count - 1);
    double times = figure_ratio(longest[0].real, sheet_selected_row(sorted, sorted->count / 2)[0].real);
    advise(self, &UNEVEN_STEPS, times, percent(times - 1, (double)sorted->count + times - 1),
           "Step %" PRId64 " takes %.2f ms, %.1f times the median.", longest[1].integer, longest[0].real,
           times);
    return true;
}

static bool look_at_trace(struct adviser *self)
{
    const struct parsed_file *figures = profile_load(self->profile, &TRACE_FIGURES_FILE, self->device, NULL);
    if (!figures || figures->is_absent)
        return figures != NULL;
#define FIGURE(name) json_index_number(json_index_get(figures->root, name))
    double duration = FIGURE("duration_ms"), busy = FIGURE("device_busy_ms"),
           call_us = FIGURE("mean_call_us");
    double calls = FIGURE("calls"), syncs = FIGURE("syncs"), growth = FIGURE("growth_bytes") / MIB,
           steps = FIGURE("steps");
#undef FIGURE
    double idle = busy ? percent(duration - busy, duration) : 0;
    advise(self, &IDLE_DEVICE, idle, idle / 2, "The device is idle for %.1f%% of the trace.", idle);
    if (!steps) {
        advise(self, &NO_STEPS, duration, 0, "The trace marks no steps in its %.1f ms.", duration);
        return true;
    }
    advise(self, &SMALL_OPERATORS, call_us < 10 ? calls : 0, 25,
           "A step makes %.1f operator calls, of only %.1f µs each.", calls, call_us);
    advise(self, &SYNCS, syncs, 15, "A step stops %.1f times to read a number back from the device.", syncs);
    advise(self, &MEMORY_GROWTH, growth, 50, "Each step leaves %.1f MiB more allocated than the one before.",
           growth);
    return true;
}

/* Of the first table that has times. Named ranges are not operators. */
static bool look_at_operators(struct adviser *self)
{
    struct turn *turn = &self->profile->turn;
    struct top {
        struct figure_peak peak;
        struct span name;
        double whole;
    } *top = TURN_STATE(turn, struct top);
    TURN_WHILE (turn, i, OPERATOR_TABLES[i].name && !top->whole, return false) {
        const struct operator_table *table = &OPERATOR_TABLES[i];
        if (!table->is_flat)
            continue;
        const struct parsed_file *file = profile_load(self->profile, table->file, self->device, NULL);
        if (!file)
            return false;
        size_t column =
            parsed_file_column(table->file->columns, table->file->width, span_of(table->main_time));
        double *sum = TURN_STATE(turn, double);
        TURN_FOR (turn, k, parsed_file_height(file), return false) {
            const struct cell *row = parsed_file_row(file, k);
            bool is_range = self->profile->traces && !span_find(cell_span(row[0]), SPAN("::"));
            *sum += cell_number(row[column]);
            if (!is_range && figure_peak_note(&top->peak, cell_number(row[column]), k))
                top->name = cell_span(row[0]);
        }
        top->whole = *sum;
    }
    double share = percent(top->peak.value, top->whole);
    advise(self, &DOMINANT_OPERATOR, share, share / 3, "%.*s takes %.1f%% of all the operators' time.",
           SPAN_ARGS(top->name), share);
    return true;
}

static bool look_at_pipeline(struct adviser *self)
{
    const struct parsed_file *host = pipeline_host_queue(self->profile, self->device);
    const struct sheet *slow = host ? pipeline_slow_operators(self->profile, self->device) : NULL;
    double busy;
    if (!slow || !cpu_use_busy(self->profile, self->device, &busy))
        return false;
    double empty = percent(parsed_file_sum(host, HOST_IS_EMPTY), parsed_file_sum(host, HOST_IS_SAMPLE));
    advise(self, &EMPTY_QUEUE, empty, empty / 4, "The host's queue is empty for %.1f%% of the batches.",
           empty);
    advise(self, &BUSY_CPU, busy, 10, "The host's processors are %.1f%% busy.", busy);
    /* A dataset that keeps up has no slow operator worth mending. */
    if (sheet_height(slow) &&
        (sheet_find(self->pieces, span_of(INPUT_BOUND.kind)) || empty > EMPTY_QUEUE.limit)) {
        const struct cell *row = sheet_at(slow, 0);
        double unused = 100 * (1 - cell_number(row[OP_USAGE]));
        advise(self, &SLOW_DATASET, unused, 9,
               "The dataset's %.*s %" PRId64 " leaves its queue %.1f%% empty.",
               SPAN_ARGS(cell_span(row[OP_TYPE])), row[OP_ID].integer, unused);
    }
    return true;
}

static bool look_at_ranks(struct adviser *self)
{
    const struct ranks *ranks = device_compare(self->profile);
    const struct cluster_findings *found = ranks ? cluster_examine(self->profile) : NULL;
    if (!found)
        return false;
    double lag = percent(ranks->slowest_ms - ranks->others_ms, ranks->others_ms),
           heavy = 100 * found->stage_flops.share;
    if (ranks->slowest)
        advise(self, &STRAGGLER, lag,
               percent(ranks->slowest_ms - ranks->others_ms, ranks->slowest->mean.total),
               "Rank %.*s works %.2f ms a step, %.1f%% longer than the others.",
               SPAN_ARGS(ranks->slowest->id), ranks->slowest_ms, lag);
    advise(self, &HEAVY_STAGE, heavy, heavy / 2,
           "Stage %" PRId64 " has %.1f%% more arithmetic than the mean stage.", found->stage_flops.who,
           heavy);
    struct figure_peak worst = { 0 };
    for (size_t i = 0; i < found->link_count; i++) {
        const struct slow_link *link = &found->links[i];
        if (figure_peak_note(&worst, link->share, i))
            advise(self, &SLOW_LINK, 100 * link->share, 25 * link->share,
                   "The %.*s link from rank %.*s to %.*s is %.1f%% slower than the mean.",
                   SPAN_ARGS(link->type), SPAN_ARGS(link->source), SPAN_ARGS(link->destination),
                   100 * link->share);
    }
    return true;
}

const struct table_selection *advice_for(struct profile *profile, struct span device)
{
    static bool (*const looks[])(struct adviser *) = { look_at_means,     look_at_steps,    look_at_trace,
                                                       look_at_operators, look_at_pipeline, look_at_ranks };
    struct turn *turn = &profile->turn;
    struct adviser adviser = { profile, device, sheet_for_turn(turn, ADVICE_WIDTH) };
    TURN_FOR (turn, i, COUNT_OF(looks), return NULL)
        if (!looks[i](&adviser))
            return NULL;
    return sheet_select(turn, adviser.pieces,
                        (struct table_query){ .order = TABLE_DESCENDING, .sort_column = ADVICE_WEIGHT });
}
