/* Our own routes, which serve every kind of profile in one shape. docs/api/profiler.md describes them. */

#include "handlers/api/profile/request.h"
#include "handlers/api/routes.h"
#include "streams/profiler/advice.h"
#include "streams/profiler/device.h"
#include "streams/profiler/steps.h"

enum { MAX_ROWS = 10000, MAX_WIDTH = 8192 };

static bool choose_device(struct profile_request *self)
{
    const struct names *ids = device_ids(&self->profile);
    struct span asked = request_query(self->req, "device");
    if (!ids)
        return false;
    self->device = asked.len ? asked : ids->list.count ? ids->list.items[0] : SPAN("0");
    bool is_known = !asked.len;
    VECTOR_FOREACH (id, &ids->list)
        is_known |= span_equal(*id, asked);
    return is_known || profile_request_fail(self, &BAD_VALUE, "the profile has no device '%s'", asked.ptr);
}

static void emit_times(struct buffer *out, struct step_times times)
{
    cell_emit_figure(out, "total_ms", times.total);
    cell_emit_figure(out, "input_ms", times.input);
    cell_emit_figure(out, "compute_ms", times.compute);
    cell_emit_figure(out, "update_ms", times.update);
}

/* Which of MindInsight's routes have something to say of the device. */
static void emit_extras(struct profile_request *self, struct span device)
{
    static const struct {
        const char *name;
        const struct file_kind *file, *or_else;
    } extras[] = {
        { "queues", &HOST_QUEUE_FILE, &HOST_ITERATOR_FILE },
        { "pipeline", &PIPELINE_FILE },
        { "cpu", &CPU_USE_FILE },
        { "flops", &FLOPS_SUMMARY_FILE, &FLOPS_SCOPE_FILE },
        { "shapes", &DYNAMIC_SHAPE_FILE },
        { "links", &HCCL_FILE },
        { "marey", &ASCEND_TIMELINE_FILE },
        { "strategy", &STRATEGY_FILE },
    };
    emit_array(self->out, "has");
    for (size_t i = 0; !self->profile.traces && i < COUNT_OF(extras); i++)
        if (profile_has(&self->profile, extras[i].file, device) ||
            (extras[i].or_else && profile_has(&self->profile, extras[i].or_else, device)))
            emit_string(self->out, NULL, extras[i].name);
    emit_array_end(self->out);
}

static bool view_overview(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct ranks *ranks = device_compare(&self->profile);
    if (!ranks)
        return false;
    emit_object(out, NULL);
    emit_string(out, "kind", self->profile.traces ? "torch" : "mindspore");
    emit_span(out, "folder", self->profile.folder_name);
    emit_string(out, "slowest", ranks->slowest ? ranks->slowest->id.ptr : NULL);
    emit_array(out, "devices");
    TURN_FOR (self->turn, i, ranks->count, return false) {
        const struct device *device = ranks->devices[i];
        emit_object(out, NULL);
        emit_span(out, "id", device->id);
        emit_uint(out, "steps", device->steps);
        emit_times(out, device->mean);
        cell_emit_figure(out, "communication_ms", device->communication_ms);
        cell_emit_figure(out, "peak_bytes", device->peak_bytes);
        cell_emit_figure(out, "capacity_bytes", device->capacity_bytes);
        emit_extras(self, device->id);
        emit_object_end(out);
    }
    buffer_add(out, SPAN("]}"));
    return true;
}

static bool view_steps(struct profile_request *self)
{
    const struct parsed_file *steps =
        choose_device(self) ? steps_load(&self->profile, self->device, NULL) : NULL;
    if (!steps)
        return false;
    emit_object(self->out, NULL);
    emit_array(self->out, "steps");
    TURN_FOR (self->turn, i, steps_count(steps), return false) {
        emit_object(self->out, NULL);
        emit_int(self->out, "step", steps_number(steps, i));
        double start_us = cell_number(steps_cell(steps, parsed_file_row(steps, i), "start_point")) / 100;
        cell_emit_figure(self->out, "start_us", self->profile.traces ? start_us : NAN);
        emit_times(self->out, device_step_times(steps, parsed_file_row(steps, i)));
        emit_object_end(self->out);
    }
    buffer_add(self->out, SPAN("]}"));
    return true;
}

/* Lists the device's tables, and picks the one asked for. Without any, `chosen` stays NULL. */
static bool emit_views(struct profile_request *self, const struct operator_table **chosen)
{
    struct span asked = request_query(self->req, "view");
    emit_array(self->out, "views");
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++) {
        if (table->is_ours != (self->profile.traces != NULL) ||
            !profile_has(&self->profile, table->file, self->device))
            continue;
        emit_string(self->out, NULL, table->name);
        if (!*chosen && (!asked.len || span_is(asked, table->name)))
            *chosen = table;
    }
    emit_array_end(self->out);
    emit_string(self->out, "view", *chosen ? (*chosen)->name : NULL);
    return *chosen || !asked.len ||
           profile_request_fail(self, &BAD_VALUE, "the device has no view '%s'", asked.ptr);
}

/* Where there is an accelerator, its time is the one that counts. */
static struct span main_time(const struct operator_table *table, const struct parsed_file *file)
{
    size_t column = parsed_file_column(table->file->columns, table->file->width, SPAN("self_device_us"));
    return column < table->file->width && parsed_file_sum(file, column) ? SPAN("self_device_us")
                                                                        : span_of(table->main_time);
}

static bool read_table_query(struct profile_request *self, const struct operator_table *table,
                             const struct parsed_file *file, struct table_query *query)
{
    struct span sort = request_query(self->req, "sort"), text = request_query(self->req, "search");
    struct search {
        struct cell text;
        struct table_test test;
    } *search = TURN_STATE(self->turn, struct search);
    *search = (struct search){ cell_of_text(text), { table->name_column, TABLE_CONTAINS, &search->text, 1 } };
    *query = (struct table_query){ &search->test,
                                   text.len > 0,
                                   parameter_int(self->req, "order") ? TABLE_ASCENDING : TABLE_DESCENDING,
                                   parsed_file_column(table->file->columns, table->file->width,
                                                      sort.len ? sort : main_time(table, file)),
                                   (size_t)parameter_int(self->req, "offset"),
                                   (size_t)parameter_int(self->req, "limit") };
    if (query->sort_column == table->file->width)
        return profile_request_fail(self, &BAD_VALUE, "the view '%s' has no column '%s'", table->name,
                                    sort.ptr);
    return true;
}

static bool view_operators(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct operator_table *table = NULL;
    emit_object(out, NULL);
    if (!choose_device(self) || !emit_views(self, &table))
        return false;
    if (!table)
        return profile_request_reply(self, "\"sort\":null,\"columns\":[],\"rows\":[],\"total\":0}");
    struct table_query query;
    const struct parsed_file *file;
    const struct table_selection *page;
    if (!(file = profile_request_load(self, table->file, NULL)) ||
        !read_table_query(self, table, file, &query) ||
        !(page = sheet_select(self->turn, &file->sheet, query)))
        return false;
    emit_string(out, "sort", table->file->columns[query.sort_column].name);
    emit_uint(out, "total", page->matches);
    emit_array(out, "columns");
    for (size_t i = 0; i < table->file->width; i++)
        emit_string(out, NULL, table->file->columns[i].name);
    emit_array_end(out);
    emit_array(out, "rows");
    TURN_FOR (self->turn, i, page->count, return false)
        cells_emit(out, NULL, sheet_selected_row(page, i), table->file->width);
    buffer_add(out, SPAN("]}"));
    return true;
}

static double microseconds(int64_t ns)
{
    return (double)ns / 1e3;
}

static bool emit_pool(struct turn *turn, const struct memory_pool *pool, size_t width)
{
    struct buffer *out = turn->out;
    int64_t *peak = TURN_STATE(turn, int64_t);
    emit_object(out, NULL);
    emit_span(out, "name", pool->name);
    cell_emit(out, "graph", pool->graph.ptr ? cell_of_text(pool->graph) : (struct cell){ 0 });
    emit_string(out, "axis", pool->graph.ptr ? "operator" : "us");
    emit_array(out, "points");
    TURN_FOR (turn, part, width, return false) {
        const struct trace_event *points[2];
        for (size_t i = 0, count = events_extremes(pool->curve, part, width, points); i < count; i++) {
            int64_t x = points[i]->start - pool->origin;
            cells_emit(out, NULL,
                       (struct cell[]){ pool->graph.ptr ? cell_of_int(x) : cell_of_real(microseconds(x)),
                                        cell_of_int(points[i]->bytes) },
                       2);
            *peak = MAX(*peak, points[i]->bytes);
        }
    }
    emit_array_end(out);
    emit_int(out, "peak_bytes", *peak);
    emit_object_end(out);
    return true;
}

static bool view_memory(struct profile_request *self)
{
    int64_t width = parameter_int(self->req, "width");
    const struct memory_pools *pools;
    if (!choose_device(self) || !(pools = device_memory(&self->profile, self->device)))
        return false;
    emit_object(self->out, NULL);
    emit_array(self->out, "pools");
    TURN_FOR (self->turn, i, pools->list.count, return false)
        if (!emit_pool(self->turn, &pools->list.items[i], (size_t)width))
            return false;
    buffer_add(self->out, SPAN("]}"));
    return true;
}

struct cursor {
    size_t next;
    bool has_ended;
};

static bool emit_track(struct turn *turn, const struct trace *trace, const struct trace_track *track,
                       struct trace_window window, int64_t origin)
{
    struct buffer *out = turn->out;
    emit_object(out, NULL);
    emit_span(out, "process", trace_process_title(turn->arena, track));
    emit_span(out, "thread", track->name);
    emit_array(out, "lanes");
    TURN_FOR (turn, depth, track->lanes.count, return false) {
        struct cursor *cursor = TURN_STATE(turn, struct cursor);
        emit_array(out, NULL);
        TURN_WHILE (turn, i, !cursor->has_ended, return false) {
            struct trace_bar bar;
            if ((cursor->has_ended =
                     !trace_next_bar(trace, track, &track->lanes.items[depth], window, &cursor->next, &bar)))
                continue;
            emit_array(out, NULL);
            cell_emit_figure(out, NULL, microseconds(bar.start - origin));
            cell_emit_figure(out, NULL, microseconds(bar.length));
            emit_span(out, NULL, bar.name);
            emit_uint(out, NULL, bar.count);
            emit_array_end(out);
        }
        emit_array_end(out);
    }
    buffer_add(out, SPAN("]}"));
    return true;
}

static bool view_timeline(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct timeline *timeline =
        choose_device(self) ? device_timeline(&self->profile, self->device) : NULL;
    if (!timeline)
        return false;
    double duration = microseconds(timeline->last - timeline->first),
           start = parameter_number(self->req, "start");
    double end = parameter_is_given(self->req, "end") ? parameter_number(self->req, "end") : duration;
    int64_t width = parameter_int(self->req, "width");
    if (!(start <= end && fabs(start) < 1e15 && fabs(end) < 1e15))
        return profile_request_fail(self, &BAD_VALUE,
                                    "'start' and 'end' must be times in µs, the earlier first");
    struct trace_window window = { timeline->first + llrint(start * 1e3),
                                   timeline->first + llrint(end * 1e3) };
    window.pixel = MAX((window.end - window.start + width - 1) / width, 1);
    emit_object(out, NULL);
    cell_emit_figure(out, "start", start);
    cell_emit_figure(out, "end", end);
    cell_emit_figure(out, "duration", duration);
    emit_uint(out, "events", timeline->event_count);
    emit_array(out, "tracks");
    TURN_FOR (self->turn, i, timeline->count, return false) {
        const struct trace *trace = timeline->traces[i];
        TURN_FOR (self->turn, k, trace->tracks.count, return false)
            if (trace->tracks.items[k]->lanes.count &&
                !emit_track(self->turn, trace, trace->tracks.items[k], window, timeline->first))
                return false;
    }
    buffer_add(out, SPAN("]}"));
    return true;
}

static bool view_advice(struct profile_request *self)
{
    static const char *const keys[] = { [ADVICE_KIND] = "kind",
                                        [ADVICE_FIGURE] = "figure",
                                        [ADVICE_UNIT] = "unit",
                                        [ADVICE_FINDING] = "finding",
                                        [ADVICE_REMEDY] = "remedy" };
    const struct table_selection *pieces =
        choose_device(self) ? advice_for(&self->profile, self->device) : NULL;
    if (!pieces)
        return false;
    emit_object(self->out, NULL);
    emit_array(self->out, "advice");
    for (size_t i = 0; i < pieces->count; i++) {
        emit_object(self->out, NULL);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            cell_emit(self->out, keys[k], sheet_selected_row(pieces, i)[k]);
        emit_object_end(self->out);
    }
    buffer_add(self->out, SPAN("]}"));
    return true;
}

static bool open_and_reply(struct profile_request *self)
{
    struct span run = parameter_text(self->req, "run");
    if (!profile_request_is_relative(run))
        return profile_request_fail(self, &BAD_VALUE, "'run' must be a path inside the base folder");
    return profile_request_open(self, run, (struct span){ 0 }) &&
           (*(profile_reply *const *)self->req->route->data)(self);
}

static enum outcome serve(struct request *req)
{
    return profile_request_serve(req, open_and_reply);
}

/* clang-format off */
#define VIEW(function) .data = &(profile_reply *const){ function }
#define DEVICE_ROW { "device", TAKES_TEXT, NULL, "One of the profile's `devices`; by default the first." }
#define WIDTH_ROW  { "width", TAKES_INTEGER, "1000", "The width of the drawing, in pixels.", 1, MAX_WIDTH }

static const struct parameter run_rows[] = { RUN_ROW, { 0 } };

static const struct route routes[] = {
    { HTTP_GET, "", serve, "Describes a run's profile, and each of its devices.", "kind folder devices slowest",
      VIEW(view_overview) },
    { HTTP_GET, "/steps", serve, "Gives the times of each step.", "steps", PARAMETERS(DEVICE_ROW), VIEW(view_steps) },
    { HTTP_GET, "/operators", serve, "Gives a table of operators.", "view views sort columns rows total",
      PARAMETERS(DEVICE_ROW, { "view", TAKES_TEXT, NULL, "One of `views`; by default the first." },
                 { "search", TAKES_TEXT, NULL, "Text in an operator's name, in any case." },
                 { "sort", TAKES_TEXT, NULL, "A column; by default the view's main time." },
                 { "order", TAKES_CHOICE, "descending|ascending", "The direction of the sort." },
                 OFFSET_ROW, { "limit", TAKES_INTEGER, "100", "The most rows.", 1, MAX_ROWS }),
      VIEW(view_operators) },
    { HTTP_GET, "/memory", serve, "Gives a curve for each pool of memory.", "pools",
      PARAMETERS(DEVICE_ROW, WIDTH_ROW), VIEW(view_memory) },
    { HTTP_GET, "/timeline", serve, "Gives the bars in a window of time.", "start end duration events tracks",
      PARAMETERS(DEVICE_ROW, { "start", TAKES_NUMBER, "0", "In µs from the first event." },
                 { "end", TAKES_NUMBER, NULL, "Likewise; by default the last event's." }, WIDTH_ROW),
      VIEW(view_timeline) },
    { HTTP_GET, "/advice", serve, "Says what to try, the weightiest first.", "advice", PARAMETERS(DEVICE_ROW),
      VIEW(view_advice) },
};
/* clang-format on */

const struct route_table PROFILE_ROUTES = { "/api/v1/profile", ROUTES(routes), "Profiles", run_rows };
