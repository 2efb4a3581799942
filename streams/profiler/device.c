#include "streams/profiler/device.h"

#include "streams/profiler/cluster.h"
#include "streams/profiler/msprof.h"
#include "streams/profiler/steps.h"

const struct names *device_ids(struct profile *profile)
{
    struct turn *turn = &profile->turn;
    const struct file_kind *kinds[32] = { &INFO_FILE, &STEP_TRACE_FILE, &PIPELINE_FILE }, **kind = kinds + 3;
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++)
        if (!table->is_ours)
            *kind++ = table->file;
    for (const struct file_kind *const *timeline = TIMELINE_FILES; *timeline; timeline++)
        *kind++ = *timeline;
    const struct names *found = profile_devices(profile, kinds);
    if (!found || found->list.count)
        return found;
    const struct table_selection *ranks = msprof_ranks(profile);
    if (!ranks)
        return NULL;
    struct names *ids = profile_names(turn);
    TURN_FOR (turn, i, ranks->count, return NULL)
        VECTOR_PUSH(&ids->list, cell_span(sheet_selected_row(ranks, i)[MSPROF_ID]));
    return ids;
}

static double recorded(const struct parsed_file *file, const char *key, double scale)
{
    double value = json_index_number(json_index_get(file->root, key)) * scale;
    return value ? value : NAN;
}

static const struct step NO_STEP = { 0, NAN, NAN, { NAN, NAN, NAN, NAN, NAN } };

static const struct device *load_from_trace(struct profile *profile, struct span id)
{
    struct device *device = TURN_STATE(&profile->turn, struct device);
    const struct parsed_file *file = profile_load(profile, &TRACE_FIGURES_FILE, id, &PROFILE_NO_FILE);
    if (!file)
        return NULL;
    const struct trace_figures *figures = file->figures;
    *device = (struct device){ id,
                               figures->steps,
                               figures->step_count,
                               figures->step_count ? figures->mean : NO_STEP,
                               figures->communication,
                               figures->peak_bytes,
                               figures->capacity_bytes,
                               figures };
    return device;
}

const struct device *device_load(struct profile *profile, struct span id)
{
    if (profile->traces)
        return load_from_trace(profile, id);
    struct turn *turn = &profile->turn;
    const struct cluster *cluster = cluster_of(profile);
    const struct parsed_file *steps, *analysis, *memory, *records;
    if (!cluster || !(steps = steps_load(profile, id, NULL)) ||
        !(analysis = cluster_analysis(profile, cluster, id, NULL)) ||
        !(memory = profile_load(profile, &MEMORY_SUMMARY_FILE, id, NULL)) ||
        !(records = profile_load(profile, &HOST_MEMORY_FILE, id, NULL)))
        return NULL;
    size_t count = steps_count(steps);
    struct step *list = turn_state(turn, count, sizeof *list);
    TURN_FOR (turn, i, count, return NULL)
        list[i] = steps_read(steps, i);
    const struct table_selection *fullest = sheet_select(
        turn, &records->sheet,
        (struct table_query){ .order = TABLE_DESCENDING, .sort_column = HOST_MEMORY_BYTES, .limit = 1 });
    if (!fullest)
        return NULL;
    struct device *device = TURN_STATE(turn, struct device);
    *device = (struct device){ id,
                               list,
                               count,
                               count ? steps_read(steps, count) : NO_STEP,
                               NAN,
                               .peak_bytes = rint(recorded(memory, "peak_mem", GIB)),
                               .capacity_bytes = rint(recorded(memory, "capacity", GIB)) };
    if (fullest->count && isnan(device->peak_bytes))
        device->peak_bytes = cell_number(sheet_selected_row(fullest, 0)[HOST_MEMORY_BYTES]);
    if (parsed_file_height(analysis))
        device->communication_ms = cell_number(steps_row(analysis, 0, turn->err)[CLUSTER_ALONE]);
    return device;
}

double device_waiting_ms(const struct device *device)
{
    /* MindSpore's figure is of communication that nothing overlaps. */
    double ms = device->figures ? device->mean.in[PHASE_WAIT] : device->communication_ms;
    return isnan(ms) ? 0 : ms;
}

const struct ranks *device_compare(struct profile *profile)
{
    struct turn *turn = &profile->turn;
    const struct names *ids = device_ids(profile);
    if (!ids)
        return NULL;
    struct ranks *ranks = TURN_STATE(turn, struct ranks);
    *ranks = (struct ranks){ turn_state(turn, ids->list.count, sizeof *ranks->devices), ids->list.count };
    TURN_FOR (turn, i, ranks->count, return NULL)
        if (!(ranks->devices[i] = device_load(profile, ids->list.items[i])))
            return NULL;
    struct figure_peak most = { 0 };
    double sum = 0, timed = 0;
    for (size_t i = 0; i < ranks->count; i++) {
        const struct device *device = ranks->devices[i];
        double own_ms = device->mean.total - device_waiting_ms(device);
        if (!device->step_count)
            continue;
        figure_peak_note(&most, own_ms, i);
        sum += own_ms;
        timed++;
    }
    if (timed > 1)
        *ranks = (struct ranks){ ranks->devices, ranks->count, ranks->devices[most.at], most.value,
                                 (sum - most.value) / (timed - 1) };
    return ranks;
}

const struct operator_table *device_table(const struct profile *profile, struct span id, struct span name)
{
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++)
        if (table->is_ours == (profile->traces != NULL) && (!name.len || span_is(name, table->name)) &&
            profile_has(profile, table->file, id))
            return table;
    return NULL;
}

struct span device_main_time(const struct operator_table *table, const struct parsed_file *file)
{
    size_t column = parsed_file_column(table->file->columns, table->file->width, SPAN("self_device_us"));
    return column < table->file->width && parsed_file_sum(file, column) ? SPAN("self_device_us")
                                                                        : span_of(table->main_time);
}

static void add_trace(struct timeline *timeline, const struct trace *trace)
{
    if (!trace || !(trace->event_count || trace->pools.count))
        return;
    timeline->first = timeline->count ? MIN(timeline->first, trace->first) : trace->first;
    timeline->last = timeline->count ? MAX(timeline->last, trace->last) : trace->last;
    timeline->event_count += trace->event_count;
    timeline->traces[timeline->count++] = trace;
}

static const struct timeline *msprof_timeline(struct profile *profile, const struct cell *rank)
{
    struct turn *turn = &profile->turn;
    const struct names *steps = msprof_files(profile, rank, "step_trace_*.json");
    const struct names *slices = steps ? msprof_files(profile, rank, "msprof_*.json") : NULL;
    if (!slices)
        return NULL;
    size_t first_slice = steps->list.count, count = first_slice + slices->list.count;
    struct timeline *timeline = TURN_STATE(turn, struct timeline);
    timeline->traces = turn_state(turn, count, sizeof *timeline->traces);
    TURN_FOR (turn, i, count, return NULL) {
        struct span path = i < first_slice ? steps->list.items[i] : slices->list.items[i - first_slice];
        const struct parsed_file *file = profile_load(profile, &TRACE_FILE, path, NULL);
        if (!file)
            return NULL;
        add_trace(timeline, file->trace);
    }
    return timeline;
}

const struct timeline *device_timeline(struct profile *profile, struct span id)
{
    struct turn *turn = &profile->turn;
    struct timeline *timeline = TURN_STATE(turn, struct timeline);
    timeline->traces = TURN_STATE(turn, const struct trace *);
    TURN_WHILE (turn, i, TIMELINE_FILES[i] && !timeline->count, return NULL) {
        const struct parsed_file *file = profile_load(profile, TIMELINE_FILES[i], id, NULL);
        if (!file)
            return NULL;
        add_trace(timeline, file->trace);
    }
    if (timeline->count)
        return timeline;
    const struct table_selection *ranks = msprof_ranks(profile);
    for (size_t i = 0; ranks && i < ranks->count; i++)
        if (span_equal(cell_span(sheet_selected_row(ranks, i)[MSPROF_ID]), id))
            return msprof_timeline(profile, sheet_selected_row(ranks, i));
    return ranks ? timeline : NULL;
}

static void release_curve(void *curve)
{
    events_free(curve);
}

static bool add_trace_pools(struct profile *profile, struct span id, struct memory_pools *pools)
{
    const struct timeline *timeline = device_timeline(profile, id);
    if (!timeline)
        return false;
    TURN_FOR (&profile->turn, i, timeline->count ? timeline->traces[0]->pools.count : 0, return false) {
        const struct pool *pool = &timeline->traces[0]->pools.items[i];
        VECTOR_PUSH(&pools->list,
                    (struct memory_pool){ allocations_title(profile->turn.arena, pool), .curve = &pool->curve,
                                          timeline->traces[0], pool, timeline->first });
    }
    return true;
}

static bool add_graph_pools(struct profile *profile, struct span id, struct memory_pools *pools)
{
    struct turn *turn = &profile->turn;
    const struct parsed_file *file = profile_load(profile, &MEMORY_DETAILS_FILE, id, NULL);
    if (!file)
        return false;
    TURN_EACH (turn, graph, file->root, return false) {
        const struct json_node *lines = json_index_get(graph, "lines");
        struct events *curve = turn_resource(turn, sizeof *curve, release_curve);
        TURN_EACH (turn, gib, lines, return false) {
            int64_t bytes = llrint(fmin(fmax(json_index_number(gib), 0), 1e9) * GIB);
            events_add(curve, (struct trace_event){ (int64_t)TURN_INDEX(gib), .bytes = bytes });
        }
        struct span name = json_index_word(json_index_get(graph, "graph_id"));
        VECTOR_PUSH(
            &pools->list,
            (struct memory_pool){ arena_format(turn->arena, "graph %.*s", SPAN_ARGS(name)), name, curve });
    }
    return true;
}

static bool add_host_pool(struct profile *profile, struct span id, struct memory_pools *pools)
{
    struct turn *turn = &profile->turn;
    const struct parsed_file *file = profile_load(profile, &HOST_MEMORY_FILE, id, NULL);
    const struct table_selection *records = file ? sheet_sort(turn, &file->sheet, HOST_MEMORY_NS) : NULL;
    if (!records)
        return false;
    struct events *curve = turn_resource(turn, sizeof *curve, release_curve);
    TURN_FOR (turn, i, records->count, return false) {
        const struct cell *row = sheet_selected_row(records, i);
        int64_t time = MAX(row[HOST_MEMORY_NS].integer, 0);
        if (!i)
            VECTOR_PUSH(&pools->list, (struct memory_pool){ SPAN("host"), .curve = curve, .origin = time });
        events_add(curve, (struct trace_event){ time, .bytes = row[HOST_MEMORY_BYTES].integer });
    }
    return true;
}

static void release_pools(void *pools)
{
    VECTOR_FREE(&((struct memory_pools *)pools)->list);
}

const struct memory_pools *device_memory(struct profile *profile, struct span id)
{
    struct memory_pools *pools = turn_resource(&profile->turn, sizeof *pools, release_pools);
    bool ok = profile->traces ? add_trace_pools(profile, id, pools)
                              : add_graph_pools(profile, id, pools) && add_host_pool(profile, id, pools);
    return ok ? pools : NULL;
}
