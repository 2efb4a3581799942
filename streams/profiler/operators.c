/* The tables of operators: which file each comes from, and how its columns are made. */

#include "streams/profiler/figures.h"
#include "streams/profiler/files.h"
#include "streams/profiler/trace_tables.h"

static double number(const struct cell *row, size_t column)
{
    return cell_number(row[column]);
}

static void finish_aicore_type(struct parsed_file *parsed, struct cell *row)
{
    bool is_percent = parsed->sums[3] > 1.5; /* older files; newer ones have shares */
    row[3] = cell_of_real(figure_shorten(number(row, 3) * (is_percent ? 1 : 100)));
    row[4] = cell_of_real(figure_shorten(figure_ratio(number(row, 1), number(row, 2))));
}

static const struct file_kind aicore_types = {
    ROWS("aicore_intermediate_*_type.csv"),
    .finish = finish_aicore_type,
    COLUMNS({ "kernel_type", AS_TEXT, 0 }, { "total_time", AS_SHORT, 1, 1000 },
            { "execution_frequency", AS_NUMBER, 2 }, { "total_percent", AS_NUMBER, 3 }, { "avg_time" }),
};

/* Old files have no op name: the full name serves for it. */
static bool arrange_framework(struct raw_row *raw)
{
    if (raw->header_count == 8 && raw->count >= 4) {
        memmove(&raw->cells[4], &raw->cells[3], (raw->count++ - 3) * sizeof *raw->cells);
        raw->header_count++;
    }
    return true;
}

static const struct file_kind framework = {
    ROWS("framework_raw_*.csv"),
    .repeats = ROWS_LAST_COUNTS,
    .arrange = arrange_framework,
    COLUMNS({ "full name", AS_TEXT, 3 }, { "op_name", AS_TEXT, 4 }, { "kernel_name", AS_TEXT, 5 },
            { "kernel_type", AS_TEXT, 6 }, { "op_info", AS_JSON, 8, .fallback = "null" }),
};

/* Older files follow each pair of values with a utilisation, and the oldest have only the first pair. */
static bool arrange_flops(struct raw_row *raw)
{
    if (raw->count == 7)
        memmove(&raw->cells[3], &raw->cells[4], 2 * sizeof *raw->cells);
    if (raw->count > 1 && !span_trim(raw->cells[1]).len)
        raw->count = raw->header_count = 1;
    else if (raw->count == 4)
        raw->count = raw->header_count = 3;
    return true;
}

#define DASH "\"-\""

static const struct file_kind flops = {
    ROWS("flops_*.txt"),
    .repeats = ROWS_LAST_COUNTS,
    .arrange = arrange_flops,
    COLUMNS({ "full name", AS_TEXT, 0 }, { "cube MFLOPs", AS_SHORT, 1, .fallback = DASH },
            { "cube GFLOPS", AS_SHORT, 2, .fallback = DASH },
            { "vector MFLOPs", AS_SHORT, 3, .fallback = DASH },
            { "vector GFLOPS", AS_SHORT, 4, .fallback = DASH }),
};

static void finish_aicore_detail(struct parsed_file *parsed, struct cell *row)
{
    if (!parsed->joined[0]) {
        parsed->sheet.table.height = 0;
        return;
    }
    struct span full_name = cell_span(row[0]), scope, name;
    const struct cell *names = sheet_find_from(&parsed->joined[0]->sheet, full_name, &parsed->next_joined);
    const struct cell *work = parsed->joined[1] ? sheet_find(&parsed->joined[1]->sheet, full_name) : NULL;
    span_split_last(full_name, '/', &scope, &name);
    row[0] = names ? names[1] : row[0];
    row[1] = names ? names[2] : cell_of_text(name);
    row[2] = names ? names[3] : cell_of_text(parsed_file_operator_type(name));
    for (size_t i = 1; i <= 4; i++)
        row[4 + i] = work ? work[i] : cell_of_text(SPAN("-"));
    row[9] = names ? names[4] : (struct cell){ 0 };
}

static const struct file_kind aicore_details = {
    ROWS("aicore_intermediate_*_detail.csv"),
    .joins = { &framework, &flops },
    .finish = finish_aicore_detail,
    COLUMNS({ "op_name", AS_TEXT, 0, .shown_by = "is_display_full_op_name" }, { "kernel_name" },
            { "kernel_type" }, { "avg_execution_time", AS_SHORT, 1, 1000 },
            { "execution_frequency", AS_NUMBER, 2, .fallback = DASH }, { "MFLOPs(10^6 cube)" },
            { "GFLOPS(10^9 cube)" }, { "MFLOPs(10^6 vector)" }, { "GFLOPS(10^9 vector)" },
            { "op_info", .shown_by = "is_display_detail", .is_unsortable = true }),
};

static void finish_aicpu_type(struct parsed_file *parsed, struct cell *row)
{
    row[1] = cell_of_real(figure_round(number(row, 1) * 1000, 3));
    row[3] = cell_of_real(figure_percent(figure_ratio(number(row, 1), parsed->sums[1] * 1000)));
}

static const struct file_kind aicpu_types = {
    ROWS("aicpu_intermediate_*.csv"),
    .repeats = ROWS_ADD_UP,
    .finish = finish_aicpu_type,
    COLUMNS({ "kernel_type", AS_TYPE, 1 }, { "total_time", AS_NUMBER, 2 }, { "execution_frequency", AS_ONE },
            { "percent" }),
};

static void finish_aicpu_detail(struct parsed_file *parsed, struct cell *row)
{
    (void)parsed;
    for (size_t i = 2; i <= 3; i++)
        row[i] = cell_of_real(figure_round(number(row, i) / number(row, 4) * 1000, 3));
}

static const struct file_kind aicpu_details = {
    ROWS("aicpu_intermediate_*.csv"),
    .repeats = ROWS_ADD_UP,
    .finish = finish_aicpu_detail,
    COLUMNS({ "kernel_name", AS_TEXT, 1 }, { "kernel_type", AS_TYPE, 1 },
            { "avg_execution_time", AS_SHORT, 2 }, { "dispatch_time", AS_SHORT, 3 },
            { "execution_frequency", AS_ONE }),
};

static void refine_pynative_type(struct cell *row)
{
    row[1] = cell_of_real(figure_round(number(row, 1) * 1000, 6));
}

static const struct file_kind pynative_types = {
    ROWS("pynative_op_intermediate_*_type.csv"),
    .refine = refine_pynative_type,
    COLUMNS({ "op_type", AS_TEXT, 0 }, { "execution_time", AS_SHORT, 1 },
            { "execution_frequency", AS_NUMBER, 2 }, { "percent", AS_SHORT, 3 }),
};

static void finish_pynative_detail(struct parsed_file *parsed, struct cell *row)
{
    row[2] = cell_of_real(number(row, 2) * 1000);
    row[3] = cell_of_text(SPAN("Default"));
    row[4] = cell_of_text(arena_format(&parsed->arena, "Default/%.*s", SPAN_ARGS(cell_span(row[0]))));
}

static const struct file_kind pynative_details = {
    ROWS("pynative_op_intermediate_*_detail.csv"),
    .finish = finish_pynative_detail,
    COLUMNS({ "op_name", AS_TEXT, 0 }, { "op_type", AS_TYPE, 0 }, { "avg_execution_time", AS_SHORT, 1 },
            { "subgraph" }, { "full_op_name", .shown_by = "is_display_full_op_name" }),
};

static const struct file_kind gpu_types = {
    ROWS("gpu_op_type_info_*.csv"),
    FOR_EACH_OPERATOR(trace_tables_device_type),
    COLUMNS({ "op_type", AS_TEXT, 0 }, { "total_time", AS_SHORT, 2 }, { "execution_frequency", AS_NUMBER, 1 },
            { "total_percent", AS_SHORT, 3, 100 }, { "avg_time", AS_SHORT, 4 }),
};

static const struct file_kind gpu_details = {
    ROWS("gpu_op_detail_info_*.csv"),
    FOR_EACH_OPERATOR(trace_tables_device_operator),
    COLUMNS({ "op_side", AS_TEXT, 0 }, { "op_type", AS_TEXT, 1 }, { "op_name", AS_TEXT, 2 },
            { "op_full_name", AS_TEXT, 3 }, { "op_occurrences", AS_NUMBER, 4 },
            { "op_total_time", AS_SHORT, 5 }, { "op_avg_time", AS_SHORT, 6 }, { "proportion", AS_SHORT, 7 },
            { "cuda_activity_cost_time", AS_SHORT, 8 }, { "cuda_activity_call_count", AS_NUMBER, 9 }),
};

static const struct file_kind gpu_activity = {
    ROWS("gpu_activity_data_*.csv"),
    FOR_EACH_KERNEL(trace_tables_activity),
    COLUMNS({ "name", AS_TEXT, 0 }, { "type", AS_TEXT, 1 }, { "op_full_name", AS_TEXT, 2 },
            { "stream_id", AS_TEXT, 3 }, { "block_dim", AS_TEXT, 4 }, { "grid_dim", AS_TEXT, 5 },
            { "occurrences", AS_NUMBER, 6 }, { "total_duration", AS_SHORT, 7 },
            { "avg_duration", AS_SHORT, 8 }, { "max_duration", AS_SHORT, 9 },
            { "min_duration", AS_SHORT, 10 }),
};

const struct file_kind CPU_TYPES_FILE = {
    ROWS("cpu_op_type_info_*.csv"),
    FOR_EACH_OPERATOR(trace_tables_host_type),
    COLUMNS({ "op_type", AS_TEXT, 0 }, { "type_occurrences", AS_NUMBER, 1 },
            { "execution_frequency", AS_NUMBER, 2 }, { "total_compute_time", AS_SHORT, 3, 1000 },
            { "avg_time", AS_SHORT, 4, 1000 }, { "total_time_proportion", AS_SHORT, 5, 100 }),
};

static const struct file_kind cpu_details = {
    ROWS("cpu_op_detail_info_*.csv"),
    FOR_EACH_OPERATOR(trace_tables_host_operator),
    COLUMNS({ "op_side", AS_TEXT, 0 }, { "op_type", AS_TEXT, 1 }, { "op_name", AS_TEXT, 2 },
            { "full_op_name", AS_TEXT, 3 }, { "op_occurrences", AS_NUMBER, 4 },
            { "op_total_time", AS_SHORT, 5, 1000 }, { "op_avg_time", AS_SHORT, 6, 1000 },
            { "total_time_proportion", AS_SHORT, 7 }, { "subgraph", AS_TEXT, 8 }),
};

/* No file holds these two. */
static const struct file_kind trace_operators = {
    "*",
    FOR_EACH_OPERATOR(trace_tables_operator),
    COLUMNS({ "name" }, { "calls" }, { "self_host_us" }, { "total_host_us" }, { "self_device_us" },
            { "total_device_us" }, { "self_host_bytes" }, { "self_device_bytes" }, { "percent" },
            { "mean_us" }, { "step_us" }),
};

static const struct file_kind trace_kernels = {
    "*",
    FOR_EACH_KERNEL(trace_tables_kernel),
    COLUMNS({ "name" }, { "calls" }, { "total_us" }, { "mean_us" }, { "max_us" }, { "min_us" },
            { "operator" }, { "percent" }, { "step_us" }),
};

const struct operator_table OPERATOR_TABLES[] = {
    { "operators", &trace_operators, "self_host_us", .is_ours = true },
    { "kernels", &trace_kernels, "total_us", .is_ours = true },
    { "aicore_type", &aicore_types, "total_time", .is_flat = true },
    { "aicore_detail", &aicore_details, "avg_execution_time" },
    { "pynative_type", &pynative_types, "execution_time", .is_flat = true },
    { "pynative_detail", &pynative_details, "avg_execution_time" },
    { "gpu_op_type", &gpu_types, "total_time", .is_flat = true },
    { "gpu_op_info", &gpu_details, "op_total_time", .name_column = 3 },
    { "gpu_cuda_activity", &gpu_activity, "total_duration" },
    { "aicpu_type", &aicpu_types, "total_time", .is_flat = true },
    { "aicpu_detail", &aicpu_details, "avg_execution_time" },
    { "cpu_op_type", &CPU_TYPES_FILE, "total_compute_time", .is_flat = true },
    { "cpu_op_info", &cpu_details, "op_total_time", .name_column = 3 },
    { NULL },
};
