/* A watched job's curves: lines of tab-separated numbers, below a heading that comes again now and then. */
#include <inttypes.h>
#include <math.h>

#include "streams/runs/ingest.h"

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

enum outcome ingest_rows(struct ingest *ingest, int fd)
{
    return ingest_text_lines(ingest, fd, take_line);
}
