/* What the readers of text share. */
#include "base/file.h"
#include "base/task.h"
#include "proto/hparams.h"
#include "streams/runs/ingest.h"

#define SLICE_BYTES (16 * KIB)
#define LONGEST_LINE (8 * MIB)

struct span ingest_text_read(struct ingest *ingest, int fd, uint64_t offset, size_t count)
{
    ingest->scratch->len = 0;
    return file_read_span(fd, buffer_reserve(ingest->scratch, count), count, offset);
}

/* Whole lines from the reader's place on, or none if the file ends first. */
static struct span read_lines(struct ingest *ingest, int fd)
{
    uint64_t offset = ingest->file->reader.offset;
    for (size_t size = SLICE_BYTES;; size *= 2) {
        struct span text = ingest_text_read(ingest, fd, offset, MIN(size, ingest->file->size - offset));
        const char *end = memrchr(text.ptr, '\n', text.len);
        if (end || size >= LONGEST_LINE)
            return end ? span_take(&text, (size_t)(end - text.ptr) + 1) : text;
        if (text.len < size)
            return SPAN("");
    }
}

enum outcome ingest_text_lines(struct ingest *ingest, int fd, bool (*take)(struct ingest *, struct span line))
{
    struct record_reader *reader = &ingest->file->reader;
    if (!record_reader_is_current(reader, fd))
        return FAILED;
    for (struct span lines; (lines = read_lines(ingest, fd)).len;) {
        while (lines.len) {
            size_t before = lines.len;
            if (!take(ingest, span_cut(&lines, '\n')))
                record_note_damage(&reader->lost, "a row does not fit its format", reader->offset);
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

bool ingest_text_whole(struct ingest *ingest, int fd, struct span *text)
{
    struct log_file *file = ingest->file;
    if (file->size > HPARAMS_MAX_BYTES) {
        record_note_damage(&file->reader.lost, "the file is too large for settings", 0);
        return false;
    }
    *text = span_without_mark(ingest_text_read(ingest, fd, 0, file->size));
    return true;
}
