/* The framing of summary, lineage, explainer and TensorBoard files, read a slice at a time.
 *
 * A record is an 8-byte length, its checksum, the payload, and the payload's checksum. A record whose
 * payload is damaged is skipped. After a damaged length, reading goes on at the next sound one. A file
 * that ends inside a record is waiting for its writer, and is read on from there when it grows. */
#pragma once

#include "base/blob.h"
#include "base/buffer.h"

#define RECORD_MAX_BYTES 500000000

/* Where a file's first fault lies. `reason` is a literal, or NULL for none. */
struct damage {
    const char *reason;
    uint64_t offset;
};

static inline void record_note_damage(struct damage *damage, const char *reason, uint64_t offset)
{
    if (!damage->reason)
        *damage = (struct damage){ reason, offset };
}

/* All zeros reads from the start of a file, and checks every record. */
struct record_reader {
    bool may_lack_checksums;  /* if both of the first record's are wrong, its writer computes none */
    uint64_t offset;          /* of the next record */
    struct damage lost;       /* records that are skipped for good */
    struct damage unfinished; /* what stands at `offset`, while it is no whole record */

    bool lacks_checksums;
    uint64_t searched_to; /* after a damaged length: no record begins between `offset` and here */
    struct blob *large;   /* the part that has been read of a record longer than a slice */
    uint32_t large_crc;
    uint64_t last_bytes; /* those just before `offset`, by which a rewritten file is known */
};

/* Takes a sound record, whose payload begins at `offset` in the file. Returns NULL, or why some of it
 * is of no use. */
typedef const char *record_callback(void *subject, struct span payload, uint64_t offset);

struct record_input {
    int fd;
    uint64_t size;
    struct buffer *scratch;
    record_callback *callback;
    void *subject;
};

/* Reads one slice. DONE once it can do no more with a file of this size. */
enum outcome record_reader_step(struct record_reader *reader, const struct record_input *source);

/* For the reader of another format: goes on from there, and notes what comes just before. */
void record_reader_move(struct record_reader *reader, int fd, uint64_t offset);

/* False if what has been read is no longer what the file holds. */
bool record_reader_is_current(const struct record_reader *reader, int fd);

/* Back to the start of the file, holding no memory. */
void record_reader_reset(struct record_reader *reader);
