/* Reads an input as a run's file of a given name, first half of it and then all, as if it were growing. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "streams/lineage/row.h"
#include "streams/runs/ingest.h"
#include "streams/runs/strands.h"

static void read_as_it_is(struct run *run, int fd, uint64_t *serials)
{
    struct log_file *file = run->files.items[0];
    struct buffer scratch = { 0 };
    struct stat status;
    if (fstat(fd, &status) != 0)
        abort();
    run_update_file(run, file, &status);
    while (file->is_behind) {
        struct ingest ingest = { run, file, serials, &scratch };
        enum outcome outcome = LOG_FORMATS[file->kind].read_step(&ingest, fd);
        ingest_end(&ingest);
        file->is_behind = outcome == AGAIN;
        if (outcome == FAILED)
            run_rewind_file(run, file);
    }
    buffer_free(&scratch);
}

static int fuzz_log_file(const char *name, const uint8_t *data, size_t size)
{
    int fd = memfd_create("log", 0);
    uint64_t serials = 0;
    struct run *run = run_new("./", "");
    run_note_file(run, name);
    run_end_listing(run);
    char *own_path = run->files.items[0]->path;
    run->files.items[0]->path = xformat("/proc/self/fd/%d", fd);
    for (size_t written = 0, end = size / 2; written < size; written = end, end = size) {
        if (write(fd, data + written, end - written) != (ssize_t)(end - written))
            abort();
        read_as_it_is(run, fd, &serials);
    }
    VECTOR_FOREACH (tag, &run->tags[TAG_SCALAR].list) {
        struct strands strands = { 0 };
        strands_arrange(&strands, *tag);
        if (strands.count != tag_track_samples(*tag, 0)->count)
            abort();
        strands_free(&strands);
    }
    struct lineage_row row;
    if (lineage_row_build(&row, run))
        lineage_row_free(&row);
    run_free(run);
    free(own_path);
    close(fd);
    return 0;
}
