/* Matches samples of the processors' load with steps, by the time stamps in the host's queue. */

#include "streams/profiler/figures.h"
#include "streams/profiler/pipeline.h"
#include "streams/profiler/steps.h"

enum { STEP_STAMP, STEP_LABEL };

/* The first step with exactly this stamp, else the last before it; null if there is none. */
static struct cell label_at(const struct table_selection *steps, double stamp)
{
    size_t low = BISECT(i, 0, steps->count, cell_number(sheet_selected_row(steps, i)[STEP_STAMP]) < stamp);
    low += low < steps->count && cell_number(sheet_selected_row(steps, low)[STEP_STAMP]) == stamp;
    return low ? sheet_selected_row(steps, low - 1)[STEP_LABEL] : (struct cell){ 0 };
}

static const struct table_selection *find_steps(struct profile *profile, struct span device)
{
    struct turn *turn = &profile->turn;
    const struct parsed_file *host = pipeline_host_queue(profile, device);
    if (!host)
        return NULL;
    struct sheet *steps = sheet_for_turn(turn, 2);
    TURN_FOR (turn, i, parsed_file_height(host), return NULL) {
        const struct cell *line = parsed_file_row(host, i);
        if (!line[HOST_IS_SAMPLE].integer || line[HOST_STAMP].type == CELL_NULL)
            continue;
        struct cell *step = table_add_row(&steps->table);
        step[STEP_STAMP] = line[HOST_STAMP];
        step[STEP_LABEL] = cell_of_real(cell_number(line[HOST_BATCH]) -
                                        cell_number(parsed_file_row(host, 0)[HOST_BATCH]) + 1);
    }
    return sheet_sort(turn, steps, STEP_STAMP);
}

static bool count_steps_elsewhere(struct profile *profile, struct span device, int64_t *total)
{
    bool is_dynamic = profile_has(profile, &DYNAMIC_SHAPE_FILE, device);
    const struct parsed_file *file =
        profile_load(profile, is_dynamic ? &DYNAMIC_SHAPE_FILE : &STEP_TRACE_FILE, device, NULL);
    if (file && !*total)
        *total =
            (int64_t)(is_dynamic ? json_index_count(json_index_first(json_index_get(file->root, "op_type")))
                                 : steps_count(file));
    return file != NULL;
}

const struct cpu_use *cpu_use_load(struct profile *profile, struct span device, double first, double last)
{
    struct turn *turn = &profile->turn;
    const struct parsed_file *file = profile_load(profile, &CPU_USE_FILE, device, &PROFILE_NO_FILE);
    const struct table_selection *steps = file ? find_steps(profile, device) : NULL;
    if (!steps)
        return NULL;
    struct cpu_use *use = TURN_STATE(turn, struct cpu_use);
    struct sheet *labels = sheet_for_turn(turn, 1);
    if (!use->root)
        *use = (struct cpu_use){ file->root, (int64_t)steps->count, labels,
                                 .from = steps->count ? SIZE_MAX : 0, .to = steps->count ? 0 : SIZE_MAX };
    if (!steps->count)
        return count_steps_elsewhere(profile, device, &use->step_total) ? use : NULL;
    last = isnan(last) ? (double)use->step_total : last;
    const struct json_node *stamps = json_index_get(file->root, "time_stamp");
    TURN_EACH (turn, stamp, stamps, return NULL) {
        if (!TURN_INDEX(stamp))
            continue;
        double step = cell_number(*table_add_row(&labels->table) = label_at(steps, json_index_number(stamp)));
        if (step >= first)
            use->from = MIN(use->from, sheet_height(labels) - 1);
        if (step <= last)
            use->to = sheet_height(labels);
    }
    return use;
}

bool cpu_use_mean(struct turn *turn, const struct cpu_use *use, const struct json_node *series,
                  double if_empty, double *mean)
{
    struct total {
        double sum, count;
    } *total = TURN_STATE(turn, struct total);
    TURN_EACH (turn, sample, series, return false)
        if (pipeline_keeps_cpu_use(use, TURN_INDEX(sample)))
            *total = (struct total){ total->sum + json_index_number(sample), total->count + 1 };
    *mean = total->count ? rint(total->sum / total->count) : if_empty;
    return true;
}

bool cpu_use_busy(struct profile *profile, struct span device, double *percent)
{
    double idle = 100;
    if (profile_has(profile, &CPU_USE_FILE, device)) {
        const struct cpu_use *use = cpu_use_load(profile, device, 1, NAN);
        if (!use ||
            !cpu_use_mean(&profile->turn, use,
                          json_index_get(json_index_get(use->root, "device_info"), "idle_utilization"), 100,
                          &idle))
            return false;
    }
    *percent = 100 - idle;
    return true;
}
