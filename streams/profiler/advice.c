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
    "Pass fused=True to the optimizer if it has that option, or take larger batches.",
};
static const struct rule SLOW_FUSED_UPDATE = {
    "slow_update",
    "%",
    25,
    "The optimizer is fused already. Take larger batches, or accumulate gradients over several.",
};
static const struct rule STALLS = {
    "unexplained_time",
    "%",
    20,
    "Python code ran or waited there: data that comes from no DataLoader, logging and saving are usual. To "
    "see "
    "which, wrap it in torch.profiler.record_function, or record with with_stack=True.",
};
static const struct rule PYTHON_OVERHEAD = {
    "python_overhead",
    "%",
    50,
    "Take larger batches, or use torch.compile. Recording stacks adds to this time.",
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
static const struct rule COMMUNICATION_ALONE = {
    "communication",
    "%",
    100 * CLUSTER_SHARE_LIMIT,
    "One rank's profile cannot tell a slow transfer from waiting for a slower rank. Record every rank into "
    "one "
    "folder.",
};
static const struct rule UNEVEN_RANKS = {
    "uneven_ranks",
    "%",
    100 * CLUSTER_SHARE_LIMIT,
    "Compare the ranks' steps. Batches of unequal size or cost make a different rank late each time.",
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

enum { WORTH_TUNING_PERCENT = 25 }; /* of a step */

struct adviser {
    struct profile *profile;
    const struct device *device;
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
    row[ADVICE_FINDING] = cell_of_text(arena_take(self->profile->turn.arena, &finding));
    row[ADVICE_REMEDY] = cell_of_text(
        span_of(self->profile->traces && rule->remedy_in_torch ? rule->remedy_in_torch : rule->remedy));
    row[ADVICE_WEIGHT] = cell_of_real(weight);
}

static double percent(double part, double whole)
{
    return 100 * figure_ratio(part, whole);
}

static double of_step(const struct adviser *self, double ms)
{
    return percent(ms, self->device->mean.total);
}

/* While an accelerator still has work, what the host does meanwhile costs nothing. */
static double cost_of(const struct device *device, enum phase phase)
{
    return device->figures ? device->figures->unhidden[phase] : device->mean.in[phase];
}

static bool look_at_means(struct adviser *self)
{
    const struct device *device = self->device;
    double input_ms = cost_of(device, PHASE_INPUT), input = of_step(self, input_ms);
    double update_ms = cost_of(device, PHASE_UPDATE), update = of_step(self, update_ms);
    double full = percent(device->peak_bytes, device->capacity_bytes);
    const char *meanwhile = device->figures && device->figures->has_kernels ? " with the device idle" : "";
    advise(self, &INPUT_BOUND, input, input, "A step waits %.2f ms for its data%s, %.1f%% of its time.",
           input_ms, meanwhile, input);
    advise(self, device->figures && device->figures->has_fused_update ? &SLOW_FUSED_UPDATE : &SLOW_UPDATE,
           update, update / 2, "Updating the weights takes %.2f ms%s, %.1f%% of a step.", update_ms,
           meanwhile, update);
    advise(self, &MEMORY_FULL, full, 20, "Memory peaks at %.2f GiB, %.1f%% of the device's.",
           device->peak_bytes / GIB, full);
    return true;
}

static bool look_at_steps(struct adviser *self)
{
    struct turn *turn = &self->profile->turn;
    struct sheet *steps = sheet_for_turn(turn, 2);
    TURN_FOR (turn, i, self->device->step_count, return false) {
        struct cell *step = table_add_row(&steps->table);
        step[0] = cell_of_real(self->device->steps[i].total);
        step[1] = cell_of_int(self->device->steps[i].number);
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

static void look_at_gaps(struct adviser *self, const struct trace_figures *figures)
{
    /* A stall in one step of many is a hiccup, or else makes the steps uneven. */
    bool is_usual = 2 * figures->stalling_steps >= figures->step_count;
    double stalled = is_usual ? of_step(self, figures->stalled) : 0;
    double overhead_ms = figures->mean.in[PHASE_OTHER] - figures->stalled,
           overhead = of_step(self, overhead_ms);
    advise(
        self, &STALLS, stalled, stalled,
        "No operator runs for %.2f ms, %.1f%% of a step, in long stretches. The longest lasts %.2f ms%s%.*s.",
        figures->stalled, stalled, figures->longest_stall, figures->stall_place.len ? ", in " : "",
        SPAN_ARGS(figures->stall_place));
    advise(self, &PYTHON_OVERHEAD, overhead, overhead / 2,
           "Short gaps between operators add up to %.2f ms, %.1f%% of a step.", overhead_ms, overhead);
}

/* Waiting for data and long stalls have advice of their own. */
static void look_at_accelerator(struct adviser *self, const struct trace_figures *figures)
{
    const double *idle_in = figures->unhidden;
    double idle_ms = idle_in[PHASE_COMPUTE] + idle_in[PHASE_UPDATE] + idle_in[PHASE_OTHER] - figures->stalled;
    double idle = percent(idle_ms, figures->mean.total);
    advise(self, &IDLE_DEVICE, idle, idle / 2,
           "The device waits for the host to queue work for %.1f%% of %s.", idle,
           figures->step_count ? "a step" : "the trace");
    advise(self, &SYNCS, figures->syncs, 15, "A step stops %.1f times to read a number back from the device.",
           figures->syncs);
}

static void advise_on_top_operator(struct adviser *self, struct span name, double share)
{
    advise(self, &DOMINANT_OPERATOR, share, share / 3, "%.*s takes %.1f%% of all the operators' time.",
           SPAN_ARGS(name), share);
}

static bool look_at_trace(struct adviser *self)
{
    const struct trace_figures *figures = self->device->figures;
    if (!figures)
        return true;
    if (figures->has_kernels)
        look_at_accelerator(self, figures);
    if (percent(figures->top_ms, figures->mean.total) > WORTH_TUNING_PERCENT)
        advise_on_top_operator(self, figures->top_operator, 100 * figures->top_share);
    if (!figures->step_count) {
        advise(self, &NO_STEPS, figures->mean.total, 0, "The trace marks no steps in its %.1f ms.",
               figures->mean.total);
        return true;
    }
    look_at_gaps(self, figures);
    bool are_small = figures->call_us < 10 &&
                     of_step(self, cost_of(self->device, PHASE_COMPUTE) +
                                       cost_of(self->device, PHASE_UPDATE)) > WORTH_TUNING_PERCENT;
    advise(self, &SMALL_OPERATORS, are_small ? figures->calls : 0, 25,
           "A step makes %.1f operator calls, of only %.1f µs each.", figures->calls, figures->call_us);
    double growth = figures->growth_bytes / MIB;
    advise(self, &MEMORY_GROWTH, growth, 50,
           "Each step leaves %.1f MiB more allocated than the one before%s%.*s.", growth,
           figures->growth_holder.len ? ". The largest part comes from " : "",
           SPAN_ARGS(figures->growth_holder));
    return true;
}

/* Of the first of MindSpore's tables that has times. */
static bool look_at_operators(struct adviser *self)
{
    struct turn *turn = &self->profile->turn;
    struct top {
        struct figure_peak peak;
        struct span name;
        double whole;
    } *top = TURN_STATE(turn, struct top);
    TURN_WHILE (turn, i, !self->device->figures && OPERATOR_TABLES[i].name && !top->whole, return false) {
        const struct operator_table *table = &OPERATOR_TABLES[i];
        if (!table->is_flat)
            continue;
        const struct parsed_file *file = profile_load(self->profile, table->file, self->device->id, NULL);
        if (!file)
            return false;
        size_t column =
            parsed_file_column(table->file->columns, table->file->width, span_of(table->main_time));
        double *sum = TURN_STATE(turn, double);
        TURN_FOR (turn, k, parsed_file_height(file), return false) {
            const struct cell *row = parsed_file_row(file, k);
            *sum += cell_number(row[column]);
            if (figure_peak_note(&top->peak, cell_number(row[column]), k))
                top->name = cell_span(row[0]);
        }
        top->whole = *sum;
    }
    advise_on_top_operator(self, top->name, percent(top->peak.value, top->whole));
    return true;
}

static bool look_at_pipeline(struct adviser *self)
{
    if (self->device->figures)
        return true;
    const struct parsed_file *host = pipeline_host_queue(self->profile, self->device->id);
    const struct sheet *slow = host ? pipeline_slow_operators(self->profile, self->device->id) : NULL;
    double busy;
    if (!slow || !cpu_use_busy(self->profile, self->device->id, &busy))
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

/* A collective ends for all ranks at once, so the least that any of them waits is the cost of the transfer,
 * and the rest is waiting for the last to arrive. Traces tell that for each step. NAN with only one rank. */
static bool measure_transfer(struct adviser *self, const struct ranks *ranks, double *ms)
{
    struct turn *turn = &self->profile->turn;
    const struct device *own = self->device;
    struct least {
        struct figure_peak of_means; /* negated */
        double sum;
        size_t others, unaligned;
    } *least = TURN_STATE(turn, struct least);
    TURN_FOR (turn, i, ranks->count, return false) {
        const struct device *device = ranks->devices[i];
        if (!device->step_count)
            continue;
        figure_peak_note(&least->of_means, -device_waiting_ms(device), i);
        least->others += !span_equal(device->id, own->id);
        least->unaligned += !own->figures || device->step_count != own->step_count;
    }
    TURN_FOR (turn, step, least->unaligned ? 0 : own->step_count, return false) {
        double wait = INFINITY;
        for (size_t i = 0; i < ranks->count; i++)
            if (ranks->devices[i]->step_count)
                wait = MIN(wait, ranks->devices[i]->steps[step].in[PHASE_WAIT]);
        least->sum += wait;
    }
    *ms = least->unaligned ? -least->of_means.value : figure_ratio(least->sum, (double)own->step_count);
    *ms = least->others ? *ms : NAN;
    return true;
}

static bool look_at_ranks(struct adviser *self)
{
    const struct ranks *ranks = device_compare(self->profile);
    double transfer_ms, waiting_ms = device_waiting_ms(self->device);
    if (!ranks || !measure_transfer(self, ranks, &transfer_ms))
        return false;
    if (isnan(transfer_ms)) {
        double waiting = of_step(self, waiting_ms);
        advise(self, &COMMUNICATION_ALONE, waiting, waiting / 2,
               "A step waits %.2f ms for collectives, %.1f%% of its time.", waiting_ms, waiting);
        return true;
    }
    double transfer = of_step(self, transfer_ms), late = of_step(self, waiting_ms - transfer_ms);
    double lead_ms = ranks->slowest_ms - ranks->others_ms, lag = percent(lead_ms, ranks->others_ms);
    advise(self, &COMMUNICATION, transfer, transfer / 2,
           "Even the rank that waits least spends %.2f ms on communication alone, %.1f%% of a step.",
           transfer_ms, transfer);
    /* Ranks whose traces have no collective were not seen to wait for each other. */
    if (ranks->slowest && (!self->device->figures || !isnan(self->device->communication_ms)))
        advise(self, &STRAGGLER, lag, percent(lead_ms, ranks->slowest->mean.total),
               "Rank %.*s works %.2f ms a step, %.1f%% longer than the others.",
               SPAN_ARGS(ranks->slowest->id), ranks->slowest_ms, lag);
    if (!sheet_find(self->pieces, span_of(STRAGGLER.kind)))
        advise(self, &UNEVEN_RANKS, late, late / 2,
               "A step waits %.2f ms for slower ranks, %.1f%% of its time.", waiting_ms - transfer_ms, late);
    return true;
}

static bool look_at_cluster(struct adviser *self)
{
    if (self->device->figures)
        return true;
    const struct cluster_findings *found = cluster_examine(self->profile);
    if (!found)
        return false;
    double heavy = 100 * found->stage_flops.share;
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
                                                       look_at_operators, look_at_pipeline, look_at_ranks,
                                                       look_at_cluster };
    struct turn *turn = &profile->turn;
    struct adviser adviser = { profile, device_load(profile, device) };
    if (!adviser.device)
        return NULL;
    adviser.pieces = sheet_for_turn(turn, ADVICE_WIDTH);
    TURN_FOR (turn, i, COUNT_OF(looks), return NULL)
        if (!looks[i](&adviser))
            return NULL;
    return sheet_select(turn, adviser.pieces,
                        (struct table_query){ .order = TABLE_DESCENDING, .sort_column = ADVICE_WEIGHT });
}
