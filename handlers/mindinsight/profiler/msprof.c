/* The msprof timelines of several ranks, merged into one list of Chrome trace events. */
#include "streams/profiler/msprof.h"

#include <inttypes.h>

#include "handlers/mindinsight/profiler/reply.h"
#include "proto/chrome.h"

enum track_index { STEPS = 1, CANN, SCOPES, HARDWARE, HCCL, HOST, OVERLAP, TRACK_END };

static const char *const titles[TRACK_END] = {
    [STEPS] = "Step Trace", [CANN] = "CANN",   [SCOPES] = "Scope Layer",       [HARDWARE] = "Ascend Hardware",
    [HCCL] = "HCCL",        [HOST] = "CPU OP", [OVERLAP] = "Overlap Analysis",
};

enum { SCOPED_NAME, SCOPED_START, SCOPED_END, SCOPED_WIDTH }; /* ns */

struct merge {
    struct profile *profile;
    struct turn *turn;
    bool is_detailed, merges_models, shows_scopes;
    const struct sheet *models; /* those that were asked for; NULL for all */

    const struct cell *rank;
    int64_t clock_offset;
    struct sheet *model_threads; /* a tid, then its model */
    struct sheet *processes;     /* a pid, then its track */
    struct sheet *streams;       /* a tid, then the text of the event that names it */
    struct sheet *scoped;        /* the operators that lie in scopes */
};

static void emit_pid(const struct merge *self, enum track_index track)
{
    emit_prefix(self->turn->out, "pid");
    buffer_format(self->turn->out, "%d%s", track, self->rank[MSPROF_ID].text);
}

/* µs as text, since a double is too short. */
static void emit_time(struct buffer *out, int64_t ns, const char *padding)
{
    emit_format(out, "ts", "%s%" PRId64 ".%03d%s", ns < 0 ? "-" : "", imaxabs(ns) / 1000,
                (int)(imaxabs(ns) % 1000), padding);
}

static void emit_title(const struct merge *self, enum track_index track)
{
    emit_format(self->turn->out, "name", "%s Rank%s", titles[track], self->rank[MSPROF_ID].text);
}

/* Opens a metadata event and its args. `tid` may be absent. */
static void begin_metadata(const struct merge *self, enum track_index track, const char *name,
                           struct span tid)
{
    struct buffer *out = self->turn->out;
    emit_object(out, NULL);
    emit_string(out, "name", name);
    emit_string(out, "ph", "M");
    emit_pid(self, track);
    if (tid.ptr)
        emit_raw(out, "tid", tid);
    emit_object(out, "args");
}

static void end_metadata(const struct merge *self)
{
    buffer_add(self->turn->out, SPAN("}}"));
}

static void emit_head(const struct merge *self, enum track_index track)
{
    begin_metadata(self, track, "process_name", (struct span){ 0 });
    emit_title(self, track);
    end_metadata(self);
    begin_metadata(self, track, "process_sort_index", (struct span){ 0 });
    emit_int(self->turn->out, "sort_index", track);
    end_metadata(self);
}

static void emit_thread(const struct merge *self, enum track_index track, struct span tid, const char *prefix,
                        struct span name)
{
    begin_metadata(self, track, "thread_name", tid);
    emit_format(self->turn->out, "name", "%s%.*s", prefix, SPAN_ARGS(name));
    end_metadata(self);
}

static bool is_head(const struct chrome_event *event)
{
    return json_index_is(event->name, "process_name") || json_index_is(event->name, "process_sort_index");
}

static void emit_head_arguments(const struct merge *self, enum track_index track,
                                const struct chrome_event *event)
{
    struct buffer *out = self->turn->out;
    bool is_name = json_index_is(event->name, "process_name");
    emit_object(out, "args");
    JSON_INDEX_FOREACH (member, event->args)
        if (!json_index_is(member - 1, is_name ? "name" : "sort_index")) {
            json_index_emit_key(out, member);
            json_index_emit(out, NULL, member);
        }
    if (is_name)
        emit_title(self, track);
    else
        emit_int(out, "sort_index", track);
    emit_object_end(out);
}

/* The event on its new track and clock. With a `model`, it goes on the one thread that all models share. */
static void emit_event(const struct merge *self, enum track_index track, const struct chrome_event *event,
                       struct span model)
{
    struct buffer *out = self->turn->out;
    struct span iteration = json_index_word(event->name);
    bool is_iteration = model.ptr && json_index_is(event->ph, "X") &&
                        span_skip(&iteration, SPAN("Iteration ")) && !span_find(iteration, SPAN(" "));
    int64_t time;
    emit_object(out, NULL);
    emit_pid(self, track);
    JSON_INDEX_FOREACH (member, event->whole) {
        if (member == event->ts && chrome_time(member, &time) && (time || json_index_is_string(member))) {
            emit_time(out, time - self->clock_offset, "");
        } else if (member == event->tid && model.ptr) {
            emit_int(out, "tid", 0);
        } else if (member == event->name && is_iteration) {
            emit_format(out, "name", "Model %.*s Iteration %.*s", SPAN_ARGS(model), SPAN_ARGS(iteration));
        } else if (member == event->args && is_head(event) && json_index_is_object(member)) {
            emit_head_arguments(self, track, event);
        } else if (member != event->pid) {
            json_index_emit_key(out, member);
            json_index_emit(out, NULL, member);
        }
    }
    emit_object_end(out);
}

/* One pass over the events of the files. */
static bool visit_events(struct merge *self, const struct names *files,
                         void (*visit)(struct merge *, const struct chrome_event *))
{
    TURN_FOR (self->turn, i, files->list.count, return false) {
        const struct parsed_file *file =
            profile_load(self->profile, &ANY_JSON_FILE, files->list.items[i], NULL);
        if (!file)
            return false;
        TURN_EACH (self->turn, node, file->root, return false) {
            struct chrome_event event = chrome_event_of(node);
            if (json_index_is_object(node))
                visit(self, &event);
        }
    }
    return true;
}

static void note_model(struct merge *self, const struct chrome_event *event)
{
    struct span model =
        profile_match("Step Trace(Model ID:*)", json_index_word(json_index_get(event->args, "name")));
    if (json_index_is(event->name, "thread_name") && model.ptr &&
        (!self->models || sheet_find(self->models, model)))
        sheet_row(self->model_threads, json_index_word(event->tid))[1] = cell_of_text(model);
}

static void emit_step(struct merge *self, const struct chrome_event *event)
{
    const struct cell *thread = sheet_find(self->model_threads, json_index_word(event->tid));
    if (!self->merges_models)
        emit_event(self, STEPS, event, (struct span){ 0 });
    else if (thread && !json_index_is(event->ph, "M"))
        emit_event(self, STEPS, event, cell_span(thread[1]));
}

static bool emit_steps(struct merge *self)
{
    const struct names *files = msprof_files(self->profile, self->rank, "step_trace_*.json");
    if (!files)
        return false;
    if (files->list.count && self->merges_models) {
        emit_head(self, STEPS);
        emit_thread(self, STEPS, SPAN("0"), "iterations", SPAN(""));
    }
    return visit_events(self, files, note_model) && visit_events(self, files, emit_step);
}

static const enum track_index PROCESS_TRACKS[] = { HARDWARE, HCCL, CANN, OVERLAP };

static void note_names(struct merge *self, const struct chrome_event *event)
{
    if (!json_index_is(event->ph, "M"))
        return;
    struct span name = json_index_word(json_index_get(event->args, "name"));
    if (json_index_is(event->name, "thread_name") && span_find(name, SPAN("Stream")))
        sheet_row(self->streams, json_index_word(event->tid))[1] =
            cell_of_json(json_index_word(event->whole));
    for (size_t i = 0; json_index_is(event->name, "process_name") && i < COUNT_OF(PROCESS_TRACKS); i++)
        if (span_is(name, titles[PROCESS_TRACKS[i]]))
            sheet_row(self->processes, json_index_word(event->pid))[1] = cell_of_int(PROCESS_TRACKS[i]);
}

static void note_scoped(struct merge *self, struct span name, int64_t start, int64_t length)
{
    if (!self->shows_scopes ||
        !(span_starts_with(name, SPAN("Default")) || span_starts_with(name, SPAN("Gradients")) ||
          span_starts_with(name, SPAN("recompute_Default"))))
        return;
    struct cell *row = table_add_row(&self->scoped->table);
    row[SCOPED_NAME] = cell_of_text(name);
    row[SCOPED_START] = cell_of_int(start);
    row[SCOPED_END] = cell_of_int(start + length);
}

static void emit_work(struct merge *self, const struct chrome_event *event)
{
    const struct cell *process = sheet_find(self->processes, json_index_word(event->pid));
    const struct cell *stream = sheet_find(self->streams, json_index_word(event->tid));
    enum track_index track = process ? (enum track_index)process[1].integer : TRACK_END;
    bool is_shown = track == OVERLAP;
    if (self->is_detailed && stream && stream[1].text == event->whole->text) {
        track = HARDWARE;
        is_shown = true;
    } else if (self->is_detailed) {
        bool is_of_model = !self->models ||
                           sheet_find(self->models, json_index_word(json_index_get(event->args, "Model Id")));
        bool is_on_track = track == HARDWARE ? stream && !json_index_is(event->ph, "M")
                                             : process && !is_head(event) && (!self->models || track == HCCL);
        int64_t start, length;
        is_shown = is_of_model && is_on_track;
        if (is_of_model && self->shows_scopes && chrome_time(event->ts, &start) &&
            chrome_time(event->dur, &length))
            note_scoped(self, json_index_text(event->name, self->turn->arena), start, length);
    }
    if (is_shown)
        emit_event(self, track, event, (struct span){ 0 });
}

static bool emit_processes(struct merge *self)
{
    const struct names *files = msprof_files(self->profile, self->rank, "msprof_*.json");
    for (size_t i = 0; files && files->list.count && self->is_detailed && i < COUNT_OF(PROCESS_TRACKS); i++)
        emit_head(self, PROCESS_TRACKS[i]);
    return files && visit_events(self, files, note_names) && visit_events(self, files, emit_work);
}

/* Opens a complete event. */
static void begin_span(const struct merge *self, enum track_index track, struct span name, int64_t tid,
                       int64_t start, double us)
{
    struct buffer *out = self->turn->out;
    emit_object(out, NULL);
    emit_span(out, "name", name);
    emit_string(out, "ph", "X");
    emit_pid(self, track);
    emit_int(out, "tid", tid);
    emit_time(out, start - self->clock_offset, track == HOST ? "000" : "");
    cell_emit_figure(out, "dur", us);
}

/* A call is "start,duration,tid", in ns and ms. Old files have no tid. */
static bool emit_host_call(struct merge *self, const struct cell *row, struct span call,
                           struct sheet *threads)
{
    struct buffer *out = self->turn->out;
    int64_t start, tid = 0;
    double ms;
    if (!span_to_int(span_cut(&call, ','), &start) || !span_to_double(span_cut(&call, ','), &ms) ||
        (call.ptr && !span_to_int(call, &tid)) || start < 0 || start > CHROME_MAX_TIME || !(fabs(ms) < 1e9))
        return false;
    if (!sheet_find(threads, call)) {
        struct span number = arena_format(self->turn->arena, "%" PRId64, tid);
        sheet_row(threads, call.ptr ? call : SPAN(""));
        emit_thread(self, HOST, number, "thread ", number);
    }
    begin_span(self, HOST, cell_span(row[HOST_TIMES_NAME]), tid, start, ms * 1e3);
    emit_object(out, "args");
    cell_emit(out, "type", row[HOST_TIMES_KIND]);
    buffer_add(out, SPAN("}}"));
    note_scoped(self, cell_span(row[HOST_TIMES_NAME]), start, llrint(ms * 1e6));
    return true;
}

static bool emit_host(struct merge *self)
{
    const struct parsed_file *file =
        profile_load(self->profile, &HOST_TIMES_FILE, cell_span(self->rank[MSPROF_ID]), NULL);
    if (!file || file->is_absent)
        return file != NULL;
    struct sheet *threads = sheet_for_turn(self->turn, 1);
    emit_head(self, HOST);
    TURN_FOR (self->turn, i, parsed_file_height(file), return false) {
        const struct cell *row = parsed_file_row(file, i);
        struct span *calls = TURN_STATE(self->turn, struct span);
        TURN_WHILE (self->turn, k, !k || calls->ptr, return false) {
            if (!k)
                *calls = cell_span(row[HOST_TIMES_CALLS]);
            struct span call = span_cut(calls, ' ');
            if (call.len && !emit_host_call(self, row, call, threads))
                return error_set(self->turn->err, &PROFILE_BAD_TEXT,
                                 "%s, row %zu: '%.*s' is not start,duration,tid", file->name, i + 1,
                                 (int)MIN(call.len, 60), call.ptr);
        }
    }
    return true;
}

static void emit_scope(const struct merge *self, const struct cell *scope, size_t depth)
{
    int64_t start = scope[SCOPED_START].integer;
    begin_span(self, SCOPES, cell_span(scope[SCOPED_NAME]), (int64_t)depth, start,
               (double)(scope[SCOPED_END].integer - start) / 1e3);
    emit_object_end(self->turn->out);
}

/* `open` has the scope that is open at each depth. */
static void enter_scopes(const struct merge *self, struct sheet *open, const struct cell *event)
{
    struct span path, leaf;
    if (!span_split_last(cell_span(event[SCOPED_NAME]), '/', &path, &leaf) ||
        (sheet_height(open) && event[SCOPED_START].integer < sheet_at(open, 0)[SCOPED_END].integer))
        return;
    bool has_left = false;
    for (size_t depth = 0; path.ptr; depth++) {
        struct span name = span_cut(&path, '/');
        bool is_new = depth == sheet_height(open);
        struct cell *scope = is_new ? table_add_row(&open->table) : sheet_at(open, depth);
        if (!is_new && (has_left |= !span_equal(name, cell_span(scope[SCOPED_NAME]))))
            emit_scope(self, scope, depth);
        if (is_new || has_left)
            scope[SCOPED_START] = event[SCOPED_START];
        scope[SCOPED_NAME] = cell_of_text(name);
        scope[SCOPED_END] = event[SCOPED_END];
    }
}

static bool emit_scopes(struct merge *self)
{
    const struct table_selection *events = sheet_sort(self->turn, self->scoped, SCOPED_START);
    if (!events || !events->count)
        return events != NULL;
    struct sheet *open = sheet_for_turn(self->turn, SCOPED_WIDTH);
    emit_head(self, SCOPES);
    TURN_FOR (self->turn, i, events->count, return false)
        enter_scopes(self, open, sheet_selected_row(events, i));
    TURN_FOR (self->turn, depth, sheet_height(open), return false) {
        struct span tid = arena_format(self->turn->arena, "%zu", depth);
        emit_scope(self, sheet_at(open, depth), depth);
        emit_thread(self, SCOPES, tid, "layer", tid);
        begin_metadata(self, SCOPES, "thread_sort_index", tid);
        emit_uint(self->turn->out, "sort_index", depth);
        end_metadata(self);
    }
    return true;
}

static bool emit_rank(struct merge merge, const struct cell *rank)
{
    const struct parsed_file *info =
        profile_load(merge.profile, &INFO_FILE, cell_span(rank[MSPROF_ID]), NULL);
    if (!info)
        return false;
    if (!chrome_time(json_index_get(info->root, "diff_time"), &merge.clock_offset))
        merge.clock_offset = 0;
    merge.rank = rank;
    merge.model_threads = sheet_for_turn(merge.turn, 2);
    merge.processes = sheet_for_turn(merge.turn, 2);
    merge.streams = sheet_for_turn(merge.turn, 2);
    merge.scoped = sheet_for_turn(merge.turn, SCOPED_WIDTH);
    return emit_steps(&merge) && emit_processes(&merge) &&
           (!merge.is_detailed || merge.models || emit_host(&merge)) && emit_scopes(&merge);
}

/* The parameter's list as a set. */
static const struct sheet *read_set(struct profile_request *self, const char *name)
{
    const struct names *ids = naming_ids(self, name);
    if (!ids)
        return NULL;
    struct sheet *set = sheet_for_turn(self->turn, 1);
    TURN_FOR (self->turn, i, ids->list.count, return NULL)
        sheet_row(set, ids->list.items[i]);
    return set;
}

static bool is_chosen(const struct sheet *chosen, const struct cell *rank)
{
    return !sheet_height(chosen) || sheet_find(chosen, cell_span(rank[MSPROF_ID]));
}

static const struct sheet *models_of(struct profile_request *self, const struct table_selection *ranks,
                                     const struct sheet *chosen)
{
    struct sheet *models = sheet_for_turn(self->turn, 2);
    TURN_FOR (self->turn, i, ranks->count, return NULL)
        if (is_chosen(chosen, sheet_selected_row(ranks, i)) &&
            !msprof_add_models(&self->profile, sheet_selected_row(ranks, i), models))
            return NULL;
    return models;
}

static bool is_same_set(const struct sheet *a, const struct sheet *b)
{
    size_t shared = 0;
    for (size_t i = 0; i < sheet_height(a); i++)
        shared += sheet_find(b, cell_span(*sheet_at(a, i))) != NULL;
    return shared == sheet_height(a) && shared == sheet_height(b);
}

bool reply_msprof_timeline(struct profile_request *self)
{
    const struct sheet *chosen, *asked, *models;
    const struct table_selection *ranks;
    if (!(chosen = read_set(self, "rank_list")) || !(asked = read_set(self, "model_list")) ||
        !(ranks = msprof_ranks(&self->profile)) || !(models = models_of(self, ranks, chosen)))
        return false;
    struct span kind = request_query(self->req, "kind"), scopes = request_query(self->req, "scope_name");
    struct merge merge = { &self->profile, self->turn, .is_detailed = span_is(kind, "detail"),
                           .merges_models = !span_is(request_query(self->req, "merge_model"), "false"),
                           .shows_scopes = scopes.ptr && !span_is(scopes, "false") };
    if (merge.is_detailed && sheet_height(asked) && !is_same_set(asked, models))
        merge.models = asked;
    emit_array(self->out, NULL);
    TURN_FOR (self->turn, i, merge.is_detailed || !kind.ptr || span_is(kind, "summary") ? ranks->count : 0,
              return false)
        if (is_chosen(chosen, sheet_selected_row(ranks, i)) &&
            !emit_rank(merge, sheet_selected_row(ranks, i)))
            return false;
    emit_array_end(self->out);
    return true;
}

static bool emit_numbers(struct turn *turn, const char *key, const struct table_selection *rows)
{
    emit_array(turn->out, key);
    TURN_FOR (turn, i, rows->count, return false)
        cell_emit(turn->out, NULL, sheet_selected_row(rows, i)[1]);
    emit_array_end(turn->out);
    return true;
}

bool reply_msprof_options(struct profile_request *self)
{
    const struct table_selection *ranks = msprof_ranks(&self->profile), *sorted;
    const struct sheet *models = ranks ? models_of(self, ranks, &(struct sheet){ 0 }) : NULL;
    return models && (sorted = sheet_sort(self->turn, models, 1)) &&
           emit_numbers(self->turn, "rank_list", ranks) && emit_numbers(self->turn, "model_list", sorted);
}
