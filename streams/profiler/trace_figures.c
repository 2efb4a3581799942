#include "streams/profiler/trace_figures.h"

#include "streams/profiler/figures.h"

#define MS 1e6 /* in ns */

static struct step step_of(const struct trace *trace, size_t index)
{
    const struct phases_step *measured = &trace->phases.steps.items[index];
    struct step step = { .start_us = (double)(measured->start - trace->first) / 1e3,
                         .total = (double)measured->length / MS };
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        step.in[phase] = measured->in[phase] / MS;
    if (index < trace->marks.list.count) {
        struct span number = trace_text(trace, trace->marks.list.items[index].name);
        span_cut(&number, '#');
        if (!span_to_int(number, &step.number))
            step.number = (int64_t)index;
    }
    return step;
}

static bool take_steps(struct parsed_file *parsed, const struct trace *trace, struct trace_figures *figures)
{
    const struct phases *phases = &trace->phases;
    double parts = (double)phases->steps.count;
    TURN_FOR (&parsed->turn, i, phases->steps.count, return false) {
        struct step step = figures->steps[i] = step_of(trace, i);
        figures->stalled += phases->steps.items[i].stalled / parts / MS;
        figures->stalling_steps += phases->steps.items[i].stalled > 0;
        figures->mean.total += step.total / parts;
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            figures->mean.in[phase] += step.in[phase] / parts;
    }
    figures->communication = phases->collective ? phases->collective / parts / MS : NAN;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        figures->unhidden[phase] = phases->unhidden[phase] / parts / MS;
    figures->longest_stall = (double)phases->longest_stall.length / MS;
    return true;
}

/* A profiled call takes a moment to begin and end, so only the middle of a stall lies within it. */
static struct span stall_place(struct parsed_file *parsed, const struct trace *trace)
{
    const struct trace_event *stall = &trace->phases.longest_stall;
    int64_t margin = stall->length / 4;
    uint32_t name = margin ? trace_name_around(trace, stall->start + margin, events_end(stall) - margin) : 0;
    return arena_copy(&parsed->arena, trace_text(trace, name));
}

/* Named ranges and calls into a runtime are no operators, and a collective's time is mostly waiting. */
static bool take_operators(struct parsed_file *parsed, const struct trace *trace,
                           struct trace_figures *figures)
{
    struct sums {
        double all;
        struct figure_peak top;
    } *sums = TURN_STATE(&parsed->turn, struct sums);
    TURN_FOR (&parsed->turn, i, trace->names.count, return false) {
        const struct trace_name *name = &trace->names.items[i];
        if (name->is.role != ROLE_OPERATOR || name->is.range)
            continue;
        double self = trace->self_device_sum ? name->self_device - name->self_collective : name->self;
        sums->all += self;
        if (span_find(name->text, SPAN("::")) && name->is.meaning != MEANS_BACKWARD)
            figure_peak_note(&sums->top, self, i);
        figures->has_fused_update |= name->is.meaning == MEANS_FUSED_UPDATE;
    }
    double parts = (double)trace->phases.steps.count;
    figures->calls = trace->in_steps.calls / parts;
    figures->call_us = figure_ratio(trace->in_steps.self, trace->in_steps.calls) / 1e3;
    figures->syncs = trace->in_steps.syncs / parts;
    figures->top_share = figure_ratio(sums->top.value, sums->all);
    figures->top_ms = sums->top.value / parts / MS;
    if (!figures->top_operator.ptr)
        figures->top_operator = arena_copy(&parsed->arena, trace_text(trace, (uint32_t)sums->top.at));
    return true;
}

static size_t moment_after(const struct trace *trace, const struct pool *pool, size_t step)
{
    return allocations_moment_at(pool, events_end(&trace->marks.list.items[step]));
}

/* The first step is left out, since it may be making the optimizer's state. */
static bool take_growth(struct parsed_file *parsed, const struct trace *trace, const struct pool *pool,
                        struct trace_figures *figures)
{
    size_t last = trace->marks.list.count - 1;
    TURN_FOR (&parsed->turn, i, last, return false) {
        double growth = (double)(allocations_total(pool, moment_after(trace, pool, i + 1)) -
                                 allocations_total(pool, moment_after(trace, pool, i)));
        figures->growth_bytes = i ? MIN(figures->growth_bytes, growth) : growth;
    }
    /* What has outlived a whole step is not just waiting to be replaced, as gradients are. */
    const struct alive *kept =
        allocations_alive(&parsed->turn, pool, moment_after(trace, pool, 0),
                          moment_after(trace, pool, last - 1), moment_after(trace, pool, last));
    const struct holder *holder =
        kept && kept->rows->count ? allocations_holder(sheet_selected_row(kept->rows, 0)) : NULL;
    if (holder && holder->operator)
        figures->growth_holder =
            arena_format(&parsed->arena, "%.*s%s%.*s", SPAN_ARGS(trace_text(trace, holder->operator)),
                         holder->place ? " at " : "", SPAN_ARGS(trace_text(trace, holder->place)));
    return kept != NULL;
}

bool trace_figures_take(struct parsed_file *parsed, const struct trace *trace)
{
    const struct pool *pool = trace_main_pool(trace);
    if (!parsed->figures) {
        parsed->figures = ARENA_NEW(&parsed->arena, struct trace_figures);
        *parsed->figures = (struct trace_figures){
            arena_alloc(&parsed->arena, trace->phases.steps.count, sizeof(struct step)),
            trace->marks.list.count,
            .has_kernels = trace->has_kernels,
            .stall_place = stall_place(parsed, trace),
            .peak_bytes = pool && pool->peak ? (double)pool->peak : NAN,
            .capacity_bytes = pool && pool->device_type && trace->capacity ? trace->capacity : NAN,
        };
    }
    struct trace_figures *figures = parsed->figures;
    return take_steps(parsed, trace, figures) && take_operators(parsed, trace, figures) &&
           (!pool || figures->step_count < 3 || take_growth(parsed, trace, pool, figures));
}
