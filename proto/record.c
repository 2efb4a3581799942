#include "proto/record.h"

#include "base/file.h"
#include "proto/crc32c.h"

#define SLICE_BYTES (128 * KIB)
#define LARGE_SLICE_BYTES (512 * KIB)

enum { LENGTH_BYTES = 8, HEAD_BYTES = 12, FOOT_BYTES = 4, FRAME_BYTES = HEAD_BYTES + FOOT_BYTES };

static const char CUT[] = "the file ends inside a record";
static const char BAD_LENGTH[] = "a record's length is damaged";
static const char BAD_PAYLOAD[] = "a record's checksum is wrong";

static uint64_t load_u64(const char *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Whether `crc` is the checksum that is stored, rotated and offset, at `at`. */
static bool is_stored(uint32_t crc, const char *at)
{
    uint32_t stored;
    memcpy(&stored, at, sizeof stored);
    return (crc >> 15 | crc << 17) + 0xa282ead8u == stored;
}

static bool is_sound(const char *bytes, size_t length)
{
    return is_stored(crc32c_extend(0, (struct span){ bytes, length }), bytes + length);
}

/* Notes why nothing more can be read for now. Always DONE. */
static enum outcome stop(struct record_reader *reader, const char *reason)
{
    reader->unfinished = (struct damage){ reason, reader->offset };
    return DONE;
}

static struct span read_slice(const struct record_input *source, uint64_t offset)
{
    size_t wanted = MIN(SLICE_BYTES, source->size - offset);
    return file_read_span(source->fd, buffer_reserve(source->scratch, wanted), wanted, offset);
}

/* Hands over the whole record at `offset`, and moves past it. */
static inline void deliver(struct record_reader *reader, const struct record_input *source,
                           struct span payload, bool sound)
{
    const char *fault =
        sound ? source->callback(source->subject, payload, reader->offset + HEAD_BYTES) : BAD_PAYLOAD;
    if (fault)
        record_note_damage(&reader->lost, fault, reader->offset);
    reader->offset += payload.len + FRAME_BYTES;
}

void record_reader_move(struct record_reader *reader, int fd, uint64_t offset)
{
    reader->offset = offset;
    reader->last_bytes = 0;
    if (offset >= sizeof reader->last_bytes)
        file_read_at(fd, &reader->last_bytes, sizeof reader->last_bytes, offset - sizeof reader->last_bytes);
}

static void skip_to(struct record_reader *reader, int fd, uint64_t offset, const char *reason)
{
    record_note_damage(&reader->lost, reason, reader->offset);
    record_reader_move(reader, fd, offset);
}

/* Looks for the next sound length. Until there is one, the damaged place is tried again each time the
 * file grows: a network file system can show zeros where data has yet to arrive. */
static enum outcome search(struct record_reader *reader, const struct record_input *source)
{
    uint64_t from = MAX(reader->searched_to, reader->offset + 1);
    struct span slice = read_slice(source, from);
    size_t at = 0;
    for (; at + HEAD_BYTES <= slice.len; at++) {
        uint64_t length = load_u64(slice.ptr + at);
        if (length && length <= RECORD_MAX_BYTES && is_sound(slice.ptr + at, LENGTH_BYTES)) {
            skip_to(reader, source->fd, from + at, BAD_LENGTH);
            return AGAIN;
        }
    }
    reader->searched_to = from + at;
    return slice.len == SLICE_BYTES ? AGAIN : stop(reader, BAD_LENGTH);
}

static void drop_large(struct record_reader *reader)
{
    blob_release(reader->large);
    reader->large = NULL;
    reader->large_crc = 0;
}

/* Reads on in a record that no slice can hold. The file has all of it. */
static enum outcome gather(struct record_reader *reader, const struct record_input *source, uint64_t length)
{
    if (!reader->large)
        reader->large = blob_new();
    struct blob *large = reader->large;
    if (length > RECORD_MAX_BYTES || large->len > length || !blob_reserve(large, length + FOOT_BYTES)) {
        drop_large(reader);
        skip_to(reader, source->fd, reader->offset + length + FRAME_BYTES, "a record is too large");
        return AGAIN;
    }
    struct span part = { large->data + large->len, MIN(LARGE_SLICE_BYTES, length - large->len) };
    bool is_last = large->len + part.len == length;
    size_t wanted = part.len + (is_last ? FOOT_BYTES : 0);
    uint64_t from = reader->offset + HEAD_BYTES + large->len;
    if (file_read_at(source->fd, large->data + large->len, wanted, from) != (ssize_t)wanted) {
        drop_large(reader);
        return stop(reader, CUT);
    }
    reader->large_crc = crc32c_extend(reader->large_crc, part);
    large->len += part.len;
    if (is_last) {
        const char *foot = large->data + length;
        reader->last_bytes = load_u64(foot + FOOT_BYTES - sizeof reader->last_bytes);
        deliver(reader, source, blob_span(large),
                reader->lacks_checksums || is_stored(reader->large_crc, foot));
        drop_large(reader);
    }
    return AGAIN;
}

/* Whether the file's first record, which begins the slice, has both its checksums wrong. */
static bool shows_no_checksums(struct span slice)
{
    uint64_t length = load_u64(slice.ptr);
    return length && slice.len >= FRAME_BYTES && length <= slice.len - FRAME_BYTES &&
           !is_sound(slice.ptr, LENGTH_BYTES) && !is_sound(slice.ptr + HEAD_BYTES, length);
}

static inline bool has_sound_length(const struct record_reader *reader, const char *head)
{
    return load_u64(head) && (reader->lacks_checksums || is_sound(head, LENGTH_BYTES));
}

/* Delivers the whole records that begin the slice. False if there is none. */
static bool deliver_all(struct record_reader *reader, const struct record_input *source, struct span slice)
{
    const char *at = slice.ptr, *end = slice.ptr + slice.len;
    for (const char *previous = NULL; end - at >= FRAME_BYTES;) {
        struct span payload = { at + HEAD_BYTES, load_u64(at) };
        bool repeats_head = previous && memcmp(previous, at, HEAD_BYTES) == 0;
        if (payload.len > (size_t)(end - at) - FRAME_BYTES ||
            (!repeats_head && !has_sound_length(reader, at)))
            break;
        previous = at;
        deliver(reader, source, payload, reader->lacks_checksums || is_sound(payload.ptr, payload.len));
        at += payload.len + FRAME_BYTES;
    }
    if (at == slice.ptr)
        return false;
    reader->last_bytes = load_u64(at - sizeof reader->last_bytes);
    reader->searched_to = 0;
    return true;
}

enum outcome record_reader_step(struct record_reader *reader, const struct record_input *source)
{
    reader->unfinished = (struct damage){ 0 };
    if (reader->offset >= source->size)
        return DONE;
    uint64_t left = source->size - reader->offset;
    struct record_input head_only = *source;
    head_only.size = reader->offset + MIN(left, HEAD_BYTES);
    struct span slice = read_slice(reader->large ? &head_only : source, reader->offset);
    if (slice.len < HEAD_BYTES)
        return stop(reader, CUT);
    if (!reader->offset && reader->may_lack_checksums && !reader->large)
        reader->lacks_checksums = shows_no_checksums(slice);
    if (deliver_all(reader, source, slice))
        return reader->offset < source->size ? AGAIN : DONE;
    if (!has_sound_length(reader, slice.ptr)) {
        drop_large(reader);
        return reader->lacks_checksums ? stop(reader, BAD_LENGTH) : search(reader, source);
    }
    uint64_t length = load_u64(slice.ptr);
    if (left < FRAME_BYTES || length > left - FRAME_BYTES || length <= SLICE_BYTES - FRAME_BYTES) {
        drop_large(reader);
        return stop(reader, CUT);
    }
    return gather(reader, source, length);
}

bool record_reader_is_current(const struct record_reader *reader, int fd)
{
    uint64_t found;
    return reader->offset < sizeof found ||
           (file_read_at(fd, &found, sizeof found, reader->offset - sizeof found) == sizeof found &&
            found == reader->last_bytes);
}

void record_reader_reset(struct record_reader *reader)
{
    drop_large(reader);
    *reader = (struct record_reader){ .may_lack_checksums = reader->may_lack_checksums };
}
