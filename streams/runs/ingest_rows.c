/* A watched job's curves: lines of tab-separated numbers, below a heading that comes again now and then. */
#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/task.h"
#include "streams/runs/ingest.h"

#define SLICE_BYTES (16 * KIB)
#define LONGEST_LINE (8 * MIB)

static void take_heading(struct log_file *file, struct span names)
{
    file->heading.len = 0;
    while (names.ptr) {
        if (file->rank)
            buffer_format(&file->heading, "rank %" PRId64 "/", file->rank);
        buffer_add(&file->heading, span_cut(&names, '\t'));
        buffer_add_byte(&file->heading, '\t');
    }
}

/* Goes through a row, and with `adds` takes its points. False if it does not fit the heading. */
static bool read_cells(struct ingest *ingest, struct span cells, bool adds)
{
    struct span names = buffer_span(&ingest->file->heading);
    double value;
    while (names.len && cells.ptr) {
        struct span name = span_cut(&names, '\t');
        if (!span_to_double(span_cut(&cells, '\t'), &value))
            return false;
        if (adds)
            ingest_scalar(ingest, name, value);
    }
    return !names.len && !cells.ptr;
}

static bool take_line(struct ingest *ingest, struct span line)
{
    if (span_skip(&line, SPAN("step\ttime\t"))) {
        take_heading(ingest->file, line);
        return true;
    }
    return span_to_int(span_cut(&line, '\t'), &ingest->event.step) &&
           span_to_double(span_cut(&line, '\t'), &ingest->event.wall_time) &&
           isfinite(ingest->event.wall_time) && read_cells(ingest, line, false) &&
           read_cells(ingest, line, true);
}

/* Whole lines from the reader's place on, or none if the file ends first. */
static struct span read_lines(struct ingest *ingest, int fd)
{
    struct record_reader *reader = &ingest->file->reader;
    ingest->scratch->len = 0;
    for (size_t size = SLICE_BYTES;; size *= 2) {
        char *bytes = buffer_reserve(ingest->scratch, size);
        ssize_t count =
            file_read_at(fd, bytes, MIN(size, ingest->file->size - reader->offset), reader->offset);
        const char *end = count > 0 ? memrchr(bytes, '\n', (size_t)count) : NULL;
        if (end || size >= LONGEST_LINE)
            return (struct span){ bytes, end ? (size_t)(end - bytes) + 1 : (size_t)MAX(count, 0) };
        if (count < (ssize_t)size)
            return SPAN("");
    }
}

enum outcome ingest_rows(struct ingest *ingest, int fd)
{
    struct record_reader *reader = &ingest->file->reader;
    if (!record_reader_is_current(reader, fd))
        return FAILED;
    for (struct span lines; (lines = read_lines(ingest, fd)).len;) {
        while (lines.len) {
            size_t before = lines.len;
            if (!take_line(ingest, span_cut(&lines, '\n')))
                record_note_damage(&reader->lost, "a row is not what its heading says", reader->offset);
            reader->offset += before - lines.len;
        }
        record_reader_move(reader, fd, reader->offset);
        if (!task_has_time())
            return AGAIN;
    }
    reader->unfinished =
        (struct damage){ reader->offset < ingest->file->size ? "the last row is cut" : NULL, reader->offset };
    return DONE;
}
