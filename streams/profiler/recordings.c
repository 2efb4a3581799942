#include "streams/profiler/recordings.h"

#include <inttypes.h>

#include "streams/profiler/detect.h"
#include "streams/profiler/files.h"

enum {
    TRACE_PATH,
    TRACE_FOLDER,
    TRACE_MODIFIED,
    TRACE_RANK,
    TRACE_LABEL,
    TRACE_IS_STUB,
    TRACE_RECORDING,
    TRACE_WIDTH
};

struct survey {
    struct recordings found;
    struct profile *profile;
    struct sheet *traces;
    const struct names *in_run;
    struct span last_folder; /* of those named as profiles are, whatever is in it */
    struct error first_error;
};

/* After a failure: notes the error as the file's own and goes on, unless it was only the turn that ended. */
static bool pass_over(struct survey *self, struct span path)
{
    struct turn *turn = &self->profile->turn;
    if (turn->is_over)
        return false;
    if (!self->first_error.kind)
        self->first_error = *turn->err;
    sheet_row(self->found.unread, path)[UNREAD_REASON] =
        cell_of_text(arena_copy(turn->arena, span_of(turn->err->message)));
    *turn->err = (struct error){ 0 };
    return true;
}

static struct span path_in(struct arena *arena, struct span folder, struct span name)
{
    return span_is(folder, ".") ? name : arena_format(arena, "%.*s/%.*s", SPAN_ARGS(folder), SPAN_ARGS(name));
}

static bool find_traces(struct survey *self, struct span folder, const struct names *names)
{
    struct turn *turn = &self->profile->turn;
    size_t *looks = TURN_STATE(turn, size_t);
    TURN_FOR (turn, i, names->list.count, return false) {
        struct span name = names->list.items[names->list.count - 1 - i]; /* of equal times, the last wins */
        bool is_named = detect_profile_marks(name) & PROFILE_MARK_TORCH;
        if (!is_named && (!detect_may_be_trace(name) || *looks == DETECT_MAX_LOOKS))
            continue;
        struct span path = path_in(turn->arena, folder, name);
        const struct parsed_file *start =
            is_named ? NULL : profile_load(self->profile, &TRACE_START_FILE, path, NULL);
        if (!is_named && !start && !pass_over(self, path))
            return false;
        *looks += !is_named;
        if (!is_named && !(start && start->heading.is_trace))
            continue;
        struct cell *row = sheet_row(self->traces, path);
        row[TRACE_FOLDER] = cell_of_text(folder);
        row[TRACE_MODIFIED] = cell_of_real(profile_modified(self->profile, path));
    }
    return true;
}

static bool look_in_subfolder(struct survey *self, struct span folder)
{
    struct turn *turn = &self->profile->turn;
    const struct names *names = profile_list(self->profile, folder);
    if (!names)
        return pass_over(self, folder);
    unsigned *marks = TURN_STATE(turn, unsigned);
    TURN_FOR (turn, i, names->list.count, return false)
        *marks |= detect_profile_marks(names->list.items[i]);
    if (!(*marks & PROFILE_MARK_MINDSPORE))
        return find_traces(self, folder, names);
    struct cell *row = sheet_row(self->found.list, folder);
    row[RECORDING_ID] = row[RECORDING_FOLDER] = cell_of_text(folder);
    row[RECORDING_MODIFIED] = cell_of_real(profile_modified(self->profile, folder));
    return true;
}

/* Only a trace itself tells its rank. One that is alone needs no sorting out, and is read once less. */
static bool read_headings(struct survey *self)
{
    size_t count = sheet_height(self->traces);
    TURN_FOR (&self->profile->turn, i, count, return false) {
        struct cell *row = sheet_at(self->traces, i);
        struct span path = cell_span(row[TRACE_PATH]);
        const struct parsed_file *file =
            profile_load(self->profile, count > 1 ? &TRACE_HEADING_FILE : &TRACE_FIGURES_FILE, path, NULL);
        if (!file && !pass_over(self, path))
            return false;
        if (!file || file->is_absent)
            continue;
        row[TRACE_RANK] = cell_of_int(file->heading.rank);
        row[TRACE_LABEL] = cell_of_int(file->heading.label);
        row[TRACE_IS_STUB] = cell_of_int(!file->heading.has_work);
    }
    return true;
}

/* In one folder, the ranks' newest traces belong together, and so do their second newest. */
static void join_recording(struct survey *self, struct sheet *counts, struct cell *trace)
{
    struct arena *arena = self->profile->turn.arena;
    struct span series =
        arena_format(arena, "%.*s/%" PRId64 "/%" PRId64, SPAN_ARGS(cell_span(trace[TRACE_FOLDER])),
                     trace[TRACE_LABEL].integer, trace[TRACE_IS_STUB].integer);
    struct cell *count =
        sheet_row(counts, arena_format(arena, "%s/%" PRId64, series.ptr, trace[TRACE_RANK].integer));
    count[1] = cell_of_int(count[1].integer + 1);
    struct cell *row =
        sheet_row(self->found.list, arena_format(arena, "%s/%" PRId64, series.ptr, count[1].integer));
    bool is_first = !row[RECORDING_TRACES].integer;
    if (is_first || trace[TRACE_RANK].integer < row[RECORDING_LOWEST_RANK].integer) {
        row[RECORDING_ID] = trace[TRACE_PATH];
        row[RECORDING_LOWEST_RANK] = trace[TRACE_RANK];
    }
    if (is_first) {
        row[RECORDING_FOLDER] = trace[TRACE_FOLDER];
        row[RECORDING_MODIFIED] = trace[TRACE_MODIFIED];
        row[RECORDING_IS_STUB] = trace[TRACE_IS_STUB];
    }
    row[RECORDING_TRACES] = cell_of_int(row[RECORDING_TRACES].integer + 1);
    trace[TRACE_RECORDING] = row[RECORDING_KEY];
}

static bool group_traces(struct survey *self)
{
    struct turn *turn = &self->profile->turn;
    struct sheet *counts = sheet_for_turn(turn, 2);
    const struct table_selection *newest_first = sheet_select(
        turn, self->traces, (struct table_query){ .order = TABLE_DESCENDING, .sort_column = TRACE_MODIFIED });
    if (!newest_first)
        return false;
    TURN_FOR (turn, is_stub, 2, return false)
        TURN_FOR (turn, i, newest_first->count, return false) {
            struct cell *trace = sheet_at(self->traces, newest_first->rows[i]);
            if (trace[TRACE_RANK].type != CELL_NULL && (size_t)trace[TRACE_IS_STUB].integer == is_stub)
                join_recording(self, counts, trace);
        }
    return true;
}

static struct survey *survey_run(struct profile *profile, struct span run)
{
    struct turn *turn = &profile->turn;
    struct survey *self = TURN_STATE(turn, struct survey);
    self->profile = profile;
    self->traces = sheet_for_turn(turn, TRACE_WIDTH);
    self->found.list = sheet_for_turn(turn, RECORDING_WIDTH);
    self->found.unread = sheet_for_turn(turn, UNREAD_WIDTH);
    if (!profile_enter_run(profile, run) || !find_traces(self, SPAN("."), profile->files))
        return NULL;
    self->in_run = profile->files;
    struct sheet *folders = sheet_for_turn(turn, 1);
    TURN_FOR (turn, i, self->in_run->list.count, return NULL) {
        struct span name = self->in_run->list.items[i], bare = { name.ptr, name.len - 1 };
        if (name.ptr[bare.len] == '/' && detect_profile_folder(bare))
            sheet_row(folders, bare);
    }
    const struct table_selection *last_first =
        sheet_select(turn, folders, (struct table_query){ .order = TABLE_DESCENDING });
    if (!last_first)
        return NULL;
    self->last_folder = last_first->count ? cell_span(*sheet_selected_row(last_first, 0)) : SPAN("profiler");
    TURN_FOR (turn, i, last_first->count, return NULL)
        if (!look_in_subfolder(self, cell_span(*sheet_selected_row(last_first, i))))
            return NULL;
    return read_headings(self) && group_traces(self) ? self : NULL;
}

/* Reads the recording's traces whole, since only that shows that one is cut, and enters the sound ones. */
static bool read_traces(struct survey *self, struct cell *recording, struct sheet *by_rank)
{
    struct turn *turn = &self->profile->turn;
    TURN_FOR (turn, i, sheet_height(self->traces), return false) {
        const struct cell *trace = sheet_at(self->traces, i);
        if (!span_equal(cell_span(trace[TRACE_RECORDING]), cell_span(recording[RECORDING_KEY])))
            continue;
        struct span path = cell_span(trace[TRACE_PATH]);
        const struct parsed_file *file =
            profile_load(self->profile, &TRACE_FIGURES_FILE, path, &PROFILE_NO_FILE);
        if (!file && !pass_over(self, path))
            return false;
        if (file) {
            sheet_row(by_rank, arena_format(turn->arena, "%" PRId64, trace[TRACE_RANK].integer))[1] =
                trace[TRACE_PATH];
            self->found.revision += file->stamp;
        } else {
            recording[RECORDING_TRACES].integer--;
        }
    }
    return true;
}

static bool is_asked_for(const struct survey *self, const struct cell *recording, struct span asked)
{
    const struct cell *trace = sheet_find(self->traces, asked);
    if (trace)
        return span_equal(cell_span(trace[TRACE_RECORDING]), cell_span(recording[RECORDING_KEY]));
    return !asked.len || span_equal(asked, cell_span(recording[RECORDING_FOLDER]));
}

/* It succeeds with nothing chosen if there is no such recording. */
static bool choose(struct survey *self, struct span asked, bool wants_traces)
{
    struct profile *profile = self->profile;
    struct sheet *by_rank = sheet_for_turn(&profile->turn, 2);
    TURN_WHILE (&profile->turn, i, i < sheet_height(self->found.list) && !self->found.chosen, return false) {
        struct cell *recording = sheet_at(self->found.list, i);
        if (!is_asked_for(self, recording, asked) || (wants_traces && !recording[RECORDING_TRACES].type))
            continue;
        if (!read_traces(self, recording, by_rank))
            return false;
        self->found.chosen = recordings_is_readable(recording) ? recording : NULL;
    }
    const struct cell *chosen = self->found.chosen;
    if (!chosen)
        return true;
    if (sheet_height(by_rank)) {
        profile_enter_traces(profile, cell_span(chosen[RECORDING_FOLDER]), by_rank);
        return true;
    }
    self->found.revision = (uint64_t)(int64_t)(chosen[RECORDING_MODIFIED].real * 1e6);
    return profile_enter_folder(profile, cell_span(chosen[RECORDING_FOLDER]));
}

/* With no recording to open, the reason is a file that could not be read, or else what the folder lacks. */
static bool open_bare_folder(struct survey *self, struct span folder)
{
    if (self->first_error.kind) {
        *self->profile->turn.err = self->first_error;
        return false;
    }
    return profile_enter_folder(self->profile, folder);
}

const struct recordings *recordings_open(struct profile *profile, struct span run, struct span asked)
{
    struct survey *self = survey_run(profile, run);
    if (!self || !choose(self, asked, false))
        return NULL;
    if (self->found.chosen)
        return &self->found;
    if (!asked.len)
        return open_bare_folder(self, self->last_folder) ? &self->found : NULL;
    const struct cell *unread = sheet_find(self->found.unread, asked);
    if (unread)
        return error_null(profile->turn.err, &PROFILE_BAD_JSON, "%s", unread[UNREAD_REASON].text);
    return error_null(profile->turn.err, &BAD_VALUE, "the run has no recording '%.*s'", SPAN_ARGS(asked));
}

bool recordings_open_folder(struct profile *profile, struct span run, struct span subfolder)
{
    struct survey *self = survey_run(profile, run);
    if (!self)
        return false;
    struct span name = subfolder;
    span_skip(&name, SPAN("./"));
    name.len -= span_ends_with(name, SPAN("/"));
    bool is_anywhere = span_is(name, "profiler") && !profile_lists(self->in_run, SPAN("profiler/"));
    if (!choose(self, is_anywhere ? SPAN("") : name, is_anywhere || (subfolder.ptr && !name.len)))
        return false;
    return self->found.chosen || open_bare_folder(self, subfolder.ptr ? subfolder : self->last_folder);
}
