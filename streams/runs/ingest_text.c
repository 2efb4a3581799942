/* What the readers of text share. */
#include "base/file.h"
#include "base/task.h"
#include "proto/hparams.h"
#include "streams/runs/ingest.h"

#define SLICE_BYTES (16 * KIB)
#define LONGEST_LINE (8 * MIB)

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
    ingest->scratch->len = 0;
    char *bytes = buffer_reserve(ingest->scratch, file->size);
    ssize_t count = file_read_at(fd, bytes, file->size, 0);
    *text = span_without_mark((struct span){ bytes, (size_t)MAX(count, 0) });
    return true;
}
