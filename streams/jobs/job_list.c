#include "streams/jobs/job_list.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>

#include "base/emit.h"
#include "base/file.h"

/* Each later line has a checksum of its rest, an id, a time, the bytes of each part, and the summary. */
#define INDEX_HEADING "stepscope's index of jobs, version 1"
#define INDEX_MAX_BYTES (256 * MIB)

enum { PER_STEP = 64 };

static int newest_first(const void *a, const void *b)
{
    return memcmp(b, a, JOB_ID_SIZE - 1); /* an entry begins with its id */
}

enum outcome job_list_ids_step(struct job_list *self, struct error *err)
{
    if (self->stage != JOB_LIST_LISTING)
        return DONE;
    if (!self->folder && !(self->folder = opendir(self->history->folder)) && errno != ENOENT &&
        errno != ENOTDIR)
        return error_from_errno(err, "list", self->history->folder);
    const struct dirent *found;
    for (int count = 1; self->folder && (found = readdir(self->folder)); count++) {
        if (history_is_id(span_of(found->d_name)))
            memcpy(VECTOR_ADD(&self->entries)->id, found->d_name, JOB_ID_SIZE);
        if (count == PER_STEP)
            return AGAIN;
    }
    VECTOR_SORT(&self->entries, newest_first);
    self->stage = JOB_LIST_RECALLING;
    return DONE;
}

static const char *index_path(struct job_list *self)
{
    return arena_format(&self->arena, "%s/index", self->history->folder).ptr;
}

static int64_t checksum_of(struct span text)
{
    return (int64_t)crc32(0, (const Bytef *)text.ptr, (uInt)text.len);
}

static int64_t take_number(struct span *line)
{
    int64_t number;
    return span_to_int(span_cut(line, '\t'), &number) ? number : -1;
}

static bool recall(struct job_list *self, struct span line)
{
    int64_t checksum = take_number(&line);
    if (checksum != checksum_of(line))
        return false;
    struct span id = span_cut(&line, '\t');
    struct job_list_entry *entry =
        history_is_id(id)
            ? bsearch(id.ptr, self->entries.items, self->entries.count, sizeof *entry, newest_first)
            : NULL;
    if (!entry)
        return false;
    entry->modified = (double)take_number(&line) / 1000;
    for (enum job_part part = 0; part < PART_COUNT; part++)
        entry->bytes[part] = (uint64_t)take_number(&line);
    entry->summary = line;
    return entry->is_settled = true;
}

static void recall_some(struct job_list *self)
{
    struct error ignored;
    if (!self->index.data && self->entries.count &&
        file_read_all(index_path(self), INDEX_MAX_BYTES, &self->index, &ignored)) {
        self->unread = buffer_span(&self->index);
        if (!span_is(span_cut(&self->unread, '\n'), INDEX_HEADING))
            self->unread.len = 0;
    }
    for (int count = 0; count < PER_STEP && self->unread.len; count++)
        self->is_index_outdated |= !recall(self, span_cut(&self->unread, '\n'));
    if (!self->unread.len)
        self->stage = JOB_LIST_READING;
}

static void describe(struct job_list *self, struct job_list_entry *entry)
{
    struct buffer summary = { 0 };
    emit_object(&summary, NULL);
    job_emit_summary(&summary, &self->job);
    emit_object_end(&summary);
    entry->summary = arena_copy(&self->arena, buffer_span(&summary));
    buffer_free(&summary);
    memcpy(entry->bytes, self->walk.bytes, sizeof entry->bytes);
    entry->modified = self->job.modified;
    entry->is_running = self->job.state == JOB_RUNNING || self->job.is_locked;
    entry->is_settled = job_is_settled(&self->job) && !json_object_size(self->job.damage);
    self->is_index_outdated |= entry->is_settled;
}

static void read_some(struct job_list *self)
{
    struct error gone;
    while (self->at < self->entries.count && self->entries.items[self->at].is_settled)
        self->at++;
    if (self->at == self->entries.count) {
        self->stage = JOB_LIST_WHOLE;
        return;
    }
    struct job_list_entry *entry = &self->entries.items[self->at];
    if (!self->walk.entries && job_walk_begin(&self->walk, self->history, span_of(entry->id), &gone))
        job_init(&self->job, entry->id);
    if (self->walk.entries && job_walk_read_step(&self->walk, &self->job, true) == AGAIN)
        return;
    if (self->walk.entries)
        describe(self, entry);
    job_walk_end(&self->walk);
    job_free(&self->job);
    self->at++;
}

enum outcome job_list_step(struct job_list *self, struct error *err)
{
    if (self->stage == JOB_LIST_LISTING)
        return job_list_ids_step(self, err) == FAILED ? FAILED : AGAIN;
    if (self->stage == JOB_LIST_RECALLING)
        recall_some(self);
    else if (self->stage == JOB_LIST_READING)
        read_some(self);
    return self->stage == JOB_LIST_WHOLE ? DONE : AGAIN;
}

void job_list_save_index(struct job_list *self)
{
    if (!self->is_index_outdated)
        return;
    struct buffer text = { 0 }, line = { 0 };
    struct error ignored; /* a history that cannot be written is only slower to list */
    buffer_add(&text, SPAN(INDEX_HEADING "\n"));
    VECTOR_FOREACH (entry, &self->entries) {
        if (!entry->is_settled || !entry->summary.len)
            continue;
        line.len = 0;
        buffer_format(&line, "%s\t%" PRId64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t", entry->id,
                      (int64_t)(entry->modified * 1000), entry->bytes[PART_STEP], entry->bytes[PART_CURVES],
                      entry->bytes[PART_STATUS]);
        buffer_add(&line, entry->summary);
        buffer_format(&text, "%" PRId64 "\t%.*s\n", checksum_of(buffer_span(&line)),
                      SPAN_ARGS(buffer_span(&line)));
    }
    file_replace_at_once(index_path(self), buffer_span(&text), &ignored);
    self->is_index_outdated = false;
    buffer_free(&text);
    buffer_free(&line);
}

void job_list_free(struct job_list *self)
{
    if (self->folder)
        closedir(self->folder);
    job_walk_end(&self->walk);
    job_free(&self->job);
    VECTOR_FREE(&self->entries);
    buffer_free(&self->index);
    arena_release(&self->arena);
    *self = (struct job_list){ self->history };
}

/* A summary begins with the id and the name. */
bool job_list_entry_is_named(const struct job_list_entry *entry, struct span quoted_name)
{
    struct span rest = entry->summary;
    span_take(&rest, strlen("{\"id\":\"\",\"name\":") + JOB_ID_SIZE - 1);
    return span_starts_with(rest, quoted_name);
}
