#include "streams/profiler/trace_tables.h"

#include <assert.h>

#include "streams/profiler/figures.h"

static void begin_table(struct parsed_file *parsed, const struct column *columns, size_t width)
{
    parsed->columns = columns;
    parsed->sheet.table.width = width;
    if (!parsed->sums)
        parsed->sums = arena_alloc(&parsed->arena, width, sizeof *parsed->sums);
}

/* The table outlives the trace, so it keeps its own copy of each text. */
static void add_row(struct parsed_file *parsed, const struct cell *cells, size_t count)
{
    assert(count == parsed->sheet.table.width);
    struct cell *row = table_add_row(&parsed->sheet.table);
    for (size_t i = 0; i < count; i++) {
        row[i] = cells[i].type == CELL_TEXT ? cell_of_text(arena_copy(&parsed->arena, cell_span(cells[i])))
                                            : cells[i];
        parsed->sums[i] += cell_number(row[i]);
    }
}

#define ADD_ROW(parsed, ...)                        \
    add_row(parsed, (struct cell[]){ __VA_ARGS__ }, \
            sizeof((struct cell[]){ __VA_ARGS__ }) / sizeof(struct cell))

static struct cell whole(double value)
{
    return fabs(value) < 0x1p53 ? cell_of_int(llrint(value)) : cell_of_real(value);
}

static struct cell figure(double value)
{
    return cell_of_real(figure_shorten(value));
}

static struct cell us(double ns)
{
    return figure(ns / 1e3);
}

static struct cell us_per_step(const struct trace *trace, double ns)
{
    return trace->marks.list.count ? us(ns / (double)trace->marks.list.count) : (struct cell){ 0 };
}

bool trace_tables_by_name(struct parsed_file *parsed, const struct trace *trace)
{
    begin_table(parsed, parsed->kind->columns, parsed->kind->width);
    TURN_FOR (&parsed->turn, i, trace->names.count, return false) {
        const struct trace_name *name = &trace->names.items[i];
        if (name->calls && (name->is.role == ROLE_KERNEL) == parsed->kind->is_of_kernels)
            parsed->kind->add_name(parsed, trace, name);
    }
    return true;
}

/* The time that counts: the accelerator's, or the host's if there is none. */
static double main_time(const struct trace *trace, double on_device, double on_host)
{
    return trace->self_device_sum ? on_device : on_host;
}

static double main_share(const struct trace *trace, double ns)
{
    return figure_ratio(ns, main_time(trace, trace->self_device_sum, trace->self_sum));
}

void trace_tables_operator(struct parsed_file *parsed, const struct trace *trace,
                           const struct trace_name *name)
{
    double self = main_time(trace, name->self_device, name->self);
    ADD_ROW(parsed, cell_of_text(name->text), whole(name->calls), us(name->self), us(name->total),
            us(name->self_device), us(name->total_device), whole(name->self_bytes[0]),
            whole(name->self_bytes[1]), figure(100 * main_share(trace, self)), us(self / name->calls),
            us_per_step(trace, main_time(trace, name->in_steps.device, name->in_steps.host)));
}

void trace_tables_kernel(struct parsed_file *parsed, const struct trace *trace, const struct trace_name *name)
{
    ADD_ROW(parsed, cell_of_text(name->text), whole(name->calls), us(name->total),
            us(name->total / name->calls), us(name->longest), us(name->shortest), cell_of_text(name->owner),
            figure(100 * figure_ratio(name->total, trace->kernel_sum)),
            us_per_step(trace, name->in_steps.device));
}

void trace_tables_host_type(struct parsed_file *parsed, const struct trace *trace,
                            const struct trace_name *name)
{
    size_t steps = trace->marks.list.count;
    double frequency = steps ? name->in_steps.calls / (double)steps : name->calls;
    ADD_ROW(parsed, cell_of_text(name->text), whole(name->calls), cell_of_real(figure_round(frequency, 2)),
            us(name->self), us(name->self / name->calls),
            figure(100 * figure_ratio(name->self, trace->self_sum)));
}

void trace_tables_host_operator(struct parsed_file *parsed, const struct trace *trace,
                                const struct trace_name *name)
{
    struct cell text = cell_of_text(name->text);
    ADD_ROW(parsed, cell_of_text(SPAN("Host")), text, text, text, whole(name->calls), us(name->total),
            us(name->total / name->calls), figure(figure_ratio(name->total, trace->self_sum)),
            cell_of_text(SPAN("Default")));
}

void trace_tables_device_type(struct parsed_file *parsed, const struct trace *trace,
                              const struct trace_name *name)
{
    double self = main_time(trace, name->self_device, name->self);
    if (self)
        ADD_ROW(parsed, cell_of_text(name->text), us(self), whole(name->calls),
                figure(100 * main_share(trace, self)), us(self / name->calls));
}

void trace_tables_device_operator(struct parsed_file *parsed, const struct trace *trace,
                                  const struct trace_name *name)
{
    double total = main_time(trace, name->total_device, name->total);
    struct cell text = cell_of_text(name->text);
    if (total)
        ADD_ROW(parsed, cell_of_text(trace->self_device_sum ? SPAN("Device") : SPAN("Host")), text, text,
                text, whole(name->calls), us(total), us(total / name->calls),
                figure(main_share(trace, total)), us(name->self_device), whole(name->launches));
}

void trace_tables_activity(struct parsed_file *parsed, const struct trace *trace,
                           const struct trace_name *name)
{
    (void)trace;
    ADD_ROW(parsed, cell_of_text(name->text), cell_of_text(SPAN("kernel")), cell_of_text(name->owner),
            cell_of_text(name->stream), cell_of_text(name->block), cell_of_text(name->grid),
            whole(name->calls), us(name->total), us(name->total / name->calls), us(name->longest),
            us(name->shortest));
}

struct step_sums {
    double start, total, input, update;
};

/* MindSpore counts in ticks of 10 ns, and knows three phases, of which the passes are the rest. */
static void add_step(struct parsed_file *parsed, struct span number, struct step_sums sums, size_t steps)
{
    double tick = 10 * (double)steps, start = sums.start / tick, total = sums.total / tick;
    double input = sums.input / tick, update = sums.update / tick;
    ADD_ROW(parsed, cell_of_text(number), whole(start), whole(start + total), whole(total),
            whole(start + input), whole(start + total - update), whole(input), whole(total - input - update),
            whole(update));
}

bool trace_tables_steps(struct parsed_file *parsed, const struct trace *trace)
{
    static const struct column columns[] = {
        { "step_num" }, { "start_point" },        { "end_point" }, { "total" }, { "fp_point" },
        { "bp_point" }, { "iteration_interval" }, { "fp_and_bp" }, { "tail" },
    };
    struct step_sums *sums = TURN_STATE(&parsed->turn, struct step_sums);
    size_t count = trace->marks.list.count;
    begin_table(parsed, columns, COUNT_OF(columns));
    TURN_FOR (&parsed->turn, i, count, return false) {
        const struct phases_step *step = &trace->phases.steps.items[i];
        struct step_sums own = { (double)(step->start - trace->first), (double)step->length,
                                 step->in[PHASE_INPUT], step->in[PHASE_UPDATE] };
        add_step(parsed, arena_format(&parsed->scratch, "%zu", i + 1), own, 1);
        *sums = (struct step_sums){ sums->start + own.start, sums->total + own.total, sums->input + own.input,
                                    sums->update + own.update };
    }
    if (count)
        add_step(parsed, SPAN("-"), *sums, count);
    return true;
}
