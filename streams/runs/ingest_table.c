/* Lightning's metrics.csv and Ultralytics' results.csv, as they write them or as a spreadsheet saves them. */
#include "base/task.h"
#include "proto/crc32c.h"
#include "proto/csv.h"
#include "streams/runs/ingest.h"

#define SLICE_BYTES (32 * KIB)
#define LONGEST_ROW (8 * MIB)

enum { LONGEST_NUMBER = 64, MOST_TITLE_ROWS = 10 };

struct table_state {
    char separator;
    struct span heading; /* the file's bytes up to the first row */
    struct span *names;
    size_t count, step_column;
    bool has_open_row; /* the last row that was taken has no line end */
};

static bool read_number(const struct table_state *table, struct span cell, double *value)
{
    char text[LONGEST_NUMBER];
    const char *comma = table->separator == ',' ? NULL : span_find(cell, SPAN(","));
    if (!comma || cell.len > sizeof text)
        return span_to_double(cell, value);
    memcpy(text, cell.ptr, cell.len);
    text[comma - cell.ptr] = '.';
    return span_to_double((struct span){ text, cell.len }, value);
}

/* A spreadsheet may write a step as 1E+06. */
static bool read_step(const struct table_state *table, struct span cell, int64_t *step)
{
    double value;
    if (span_to_int(cell, step))
        return true;
    if (!read_number(table, cell, &value) || !(fabs(value) < 0x1p63))
        return false;
    *step = (int64_t)value;
    return true;
}

static size_t find_column(const struct csv *csv, struct span name)
{
    size_t at = 0;
    while (at < csv->cells.count && !span_equal_nocase(span_trim(csv->cells.items[at]), name))
        at++;
    return at;
}

/* False for a row that is no heading, such as a title above it. */
static bool take_heading(struct log_file *file, const struct csv *csv, struct span bytes)
{
    struct table_state *table = file->state;
    size_t count = csv->cells.count;
    double number;
    table->step_column = find_column(csv, SPAN("step"));
    if (table->step_column == count)
        table->step_column = find_column(csv, SPAN("epoch"));
    if (table->step_column == count ||
        (count == 2 && span_to_double(span_trim(csv->cells.items[1]), &number)))
        return false;
    table->separator = csv->separator;
    table->heading = arena_copy(&file->arena, bytes);
    table->names = arena_alloc(&file->arena, count, sizeof *table->names);
    VECTOR_FOREACH (cell, &csv->cells)
        table->names[table->count++] = arena_copy(&file->arena, span_trim(*cell));
    return true;
}

/* An empty row, or the heading again. */
static bool is_filler(const struct table_state *table, const struct csv *csv)
{
    for (size_t i = 0; i < csv->cells.count; i++) {
        struct span cell = span_trim(csv->cells.items[i]);
        if (cell.len && (i >= table->count || !span_equal(cell, table->names[i])))
            return false;
    }
    return true;
}

static bool take_row(struct ingest *ingest, const struct csv *csv)
{
    const struct table_state *table = ingest->file->state;
    size_t count = csv->cells.count;
    while (count > table->count && !span_trim(csv->cells.items[count - 1]).len)
        count--;
    if (count > table->count || count <= table->step_column ||
        !read_step(table, span_trim(csv->cells.items[table->step_column]), &ingest->event.step))
        return is_filler(table, csv);
    /* A sum, since Lightning reorders the columns when it adds one. */
    uint32_t fingerprint = 0;
    for (size_t i = 0; i < count; i++) {
        struct span name = table->names[i], cell = span_trim(csv->cells.items[i]);
        double value;
        if (i == table->step_column || !cell.len || !name.len)
            continue;
        if (!read_number(table, cell, &value)) {
            run_skip(ingest->run, "text in the column %.*s", SPAN_ARGS(name));
            continue;
        }
        ingest_scalar(ingest, name, value);
        float rounded = (float)value;
        if (!ingest->file->fingerprint)
            fingerprint += crc32c_extend(0, (struct span){ (const char *)&rounded, sizeof rounded });
    }
    if (!ingest->file->fingerprint)
        ingest->file->fingerprint = fingerprint | 1;
    return true;
}

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Whether the row that was just read lacks a line end. */
static bool is_open(const struct csv *csv, struct span text)
{
    return !csv->input.unread.len && !is_line_end(text.ptr[text.len - 1]);
}

/* Reads up to the end of the heading. False if the text has none. */
static bool find_heading(struct log_file *file, struct csv *csv, struct span text)
{
    struct error ignored;
    size_t rows = 0;
    for (; rows <= MOST_TITLE_ROWS && csv_next(csv, &ignored) && csv->cells.count && !is_open(csv, text);
         rows++) {
        if (take_heading(file, csv, (struct span){ text.ptr, text.len - csv->input.unread.len }))
            return true;
        csv->separator = 0;
    }
    if (rows)
        file->passed_over = "has no column named step or epoch";
    return false;
}

/* Takes the rows that are whole, and returns their bytes. A file's last row needs no line end if it has every
 * column; should the file grow after all, it is read afresh. */
static size_t take_rows(struct ingest *ingest, struct csv *csv, struct span text)
{
    struct log_file *file = ingest->file;
    struct table_state *table = file->state;
    struct error ignored;
    size_t taken = text.len - csv->input.unread.len;
    while (csv_next(csv, &ignored)) {
        if (!csv->cells.count)
            return text.len;
        if (is_open(csv, text) && csv->cells.count < table->count)
            break;
        table->has_open_row = is_open(csv, text);
        if (!take_row(ingest, csv))
            record_note_damage(&file->reader.lost, "a row does not fit its heading",
                               file->reader.offset + taken);
        taken = text.len - csv->input.unread.len;
    }
    return taken;
}

static size_t take_text(struct ingest *ingest, struct span text, bool ends_file)
{
    struct log_file *file = ingest->file;
    const struct table_state *table = file->state;
    while (!ends_file && text.len && !is_line_end(text.ptr[text.len - 1]))
        text.len--;
    struct span unread = file->reader.offset ? text : span_without_mark(text);
    struct csv csv = { { file->name, unread, .ended = true }, table->separator };
    size_t taken = table->count || find_heading(file, &csv, text) ? take_rows(ingest, &csv, text) : 0;
    csv_close(&csv);
    return taken;
}

/* A change that added nothing was an edit. Lightning rewrites the file in place when it adds a column. */
static bool is_current(struct ingest *ingest, int fd)
{
    const struct log_file *file = ingest->file;
    const struct table_state *table = file->state;
    return !file->reader.offset ||
           (file->reader.offset < file->size && !table->has_open_row &&
            record_reader_is_current(&file->reader, fd) &&
            span_equal(ingest_text_read(ingest, fd, 0, table->heading.len), table->heading));
}

enum outcome ingest_table(struct ingest *ingest, int fd)
{
    struct log_file *file = ingest->file;
    struct record_reader *reader = &file->reader;
    if (!file->state)
        file->state = ARENA_NEW(&file->arena, struct table_state);
    if (!is_current(ingest, fd))
        return FAILED;
    ingest->event.wall_time = file->modified;
    reader->unfinished = (struct damage){ 0 };
    file->passed_over = NULL;
    for (size_t size = SLICE_BYTES; !file->passed_over && reader->offset < file->size;) {
        uint64_t left = file->size - reader->offset;
        struct span text = ingest_text_read(ingest, fd, reader->offset, MIN(size, left));
        if (!reader->offset && span_starts_with(text, SPAN("\xff\xfe"))) {
            record_note_damage(&reader->lost, "the file is UTF-16: save it as UTF-8", 0);
            break;
        }
        size_t taken = take_text(ingest, text, text.len == left);
        record_reader_move(reader, fd, reader->offset + taken);
        if (taken && reader->offset < file->size && !task_has_time())
            return AGAIN;
        if (!taken && !file->passed_over && (text.len < size || size >= LONGEST_ROW)) {
            const char *reason =
                text.len < size ? "the last row is cut" : "a row is too long, or a quote is never closed";
            reader->unfinished = (struct damage){ reason, reader->offset };
            break;
        }
        size = taken ? SLICE_BYTES : 2 * size;
    }
    return DONE;
}
