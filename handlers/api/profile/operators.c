/* The tables of operators, alone and beside those of another profile. */

#include "handlers/api/profile/view.h"
#include "reactor/parameter.h"
#include "streams/profiler/comparison.h"

/* Lists the tables that the device has, and `base` too if it is given, and picks the one asked for. Without
 * any, `chosen` stays NULL. */
static bool emit_views(struct profile_request *self, const struct profile *base, struct span base_device,
                       const struct operator_table **chosen)
{
    struct span asked = parameter_text(self->req, "view");
    emit_array(self->out, "views");
    for (const struct operator_table *table = OPERATOR_TABLES; table->name; table++) {
        struct span name = span_of(table->name);
        if (!device_table(&self->profile, self->device, name) ||
            (base && !device_table(base, base_device, name)))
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

static size_t column_of(const struct operator_table *table, struct span name)
{
    return parsed_file_column(table->file->columns, table->file->width, name);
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
                                   column_of(table, sort.len ? sort : device_main_time(table, file)),
                                   (size_t)parameter_int(self->req, "offset"),
                                   (size_t)parameter_int(self->req, "limit") };
    if (query->sort_column == table->file->width)
        return profile_request_fail(self, &BAD_VALUE, "the view '%s' has no column '%s'", table->name,
                                    sort.ptr);
    return true;
}

bool view_operators(struct profile_request *self)
{
    struct buffer *out = self->out;
    const struct operator_table *table = NULL;
    if (!emit_views(self, NULL, SPAN(""), &table))
        return false;
    if (!table)
        return profile_request_reply(self, "\"sort\":null,\"columns\":[],\"rows\":[],\"total\":0");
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
    emit_array_end(out);
    return true;
}

/* The profile that is compared with. It has a turn of its own, which ends when the request's does. */
struct base {
    struct profile profile;
    struct buffer no_output;
    struct span device;
};

static bool give_up(struct profile_request *self, const struct base *base)
{
    self->turn->is_over = base->profile.turn.is_over;
    return false;
}

static const struct device *load_base(struct profile_request *self, struct base *base)
{
    if (!base->profile.store)
        base->profile = profile_request_begin(self->req, &base->no_output);
    turn_begin(&base->profile.turn);
    const char *run = parameter_is_given(self->req, "base_run") ? "base_run" : "run";
    if (!view_open(self->req, &base->profile, run, "base_recording"))
        return NULL;
    const struct names *ids = device_ids(&base->profile);
    if (!ids)
        return NULL;
    struct span asked = parameter_text(self->req, "base_device");
    VECTOR_FOREACH (id, &ids->list)
        if (!asked.len && span_equal(*id, self->device))
            asked = *id;
    return view_choose_device(&base->profile, asked, &base->device)
               ? device_load(&base->profile, base->device)
               : NULL;
}

static bool has_figures(const struct parsed_file *file, size_t column)
{
    return parsed_file_height(file) && cell_is_number(parsed_file_row(file, 0)[column]);
}

/* Two recordings seldom have as many steps, so the time in one step is what is compared if both mark them. */
static bool emit_changes(struct profile_request *self, const struct operator_table *table,
                         const struct parsed_file *base, const struct parsed_file *file, bool have_steps)
{
    struct buffer *out = self->out;
    struct span by = parameter_text(self->req, "by");
    if (!by.len && have_steps && table->is_ours)
        by = SPAN("step_us");
    if (!by.len)
        by = device_main_time(table, parsed_file_height(file) ? file : base);
    size_t column = column_of(table, by);
    bool is_offered = !parameter_is_given(self->req, "by");
    emit_span(out, "by", by);
    emit_array(out, "columns");
    for (size_t i = 0; i < table->file->width; i++) {
        if ((has_figures(base, i) || has_figures(file, i)) &&
            (have_steps || i != column_of(table, SPAN("step_us")))) {
            emit_string(out, NULL, table->file->columns[i].name);
            is_offered |= i == column;
        }
    }
    emit_array_end(out);
    if (!is_offered)
        return profile_request_fail(self, &BAD_VALUE, "the view '%s' has no figures for '%s'", table->name,
                                    by.ptr);
    const struct table_selection *changes =
        comparison_make(self->turn, table, (struct comparison_side){ base, column },
                        (struct comparison_side){ file, column }, (size_t)parameter_int(self->req, "limit"));
    if (!changes)
        return false;
    emit_uint(out, "total", changes->matches);
    emit_array(out, "rows");
    TURN_FOR (self->turn, i, changes->count, return false)
        cells_emit(out, NULL, sheet_selected_row(changes, i), CHANGE_SIZE);
    emit_array_end(out);
    return true;
}

static void emit_side(struct buffer *out, const char *key, const struct device *device)
{
    emit_object(out, key);
    emit_span(out, "id", device->id);
    emit_uint(out, "steps", device->step_count);
    view_emit_times(out, &device->mean);
    cell_emit_figure(out, "peak_bytes", device->peak_bytes);
    emit_object_end(out);
}

bool view_comparison(struct profile_request *self)
{
    struct base *base = TURN_STATE(self->turn, struct base);
    const struct device *before = load_base(self, base), *after;
    if (!before)
        return give_up(self, base);
    if (!(after = device_load(&self->profile, self->device)))
        return false;
    const struct operator_table *table = NULL;
    emit_side(self->out, "base", before);
    emit_side(self->out, "device", after);
    if (!emit_views(self, &base->profile, base->device, &table))
        return false;
    if (!table)
        return profile_request_reply(self, "\"by\":null,\"columns\":[],\"rows\":[],\"total\":0");
    const struct parsed_file *theirs = profile_load(&base->profile, table->file, base->device, NULL), *ours;
    if (!theirs)
        return give_up(self, base);
    return (ours = profile_request_load(self, table->file, NULL)) &&
           emit_changes(self, table, theirs, ours, before->step_count && after->step_count);
}
