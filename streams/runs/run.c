#include "streams/runs/run.h"

#include <stdio.h>
#include <unistd.h>

#include "streams/explainer/explanation.h"
#include "streams/runs/graph_load.h"

enum { MOST_SKIPPED = 50, LONGEST_SKIPPED = 200 };
enum { MOST_UNSORTED = 512 }; /* sorting many thousands of tags at once would hold up the loop */

const char *const RUN_HALF_PREFIXES[RUN_HALVES] = { "train/", "validation/" };

struct run *run_new(const char *id, const char *path)
{
    struct run *run = xcalloc(1, sizeof *run);
    run->id = xstrdup(id);
    run->path = xstrdup(path);
    return run;
}

static void forget_samples(struct run *run)
{
    for (struct tag_index *index = run->tags; index < run->tags + TAG_KINDS; index++) {
        VECTOR_RELEASE(&index->list, tag_clear);
        VECTOR_FREE(&index->sorted[false]);
        VECTOR_FREE(&index->sorted[true]);
        map_free(&index->by_name);
    }
    map_free(&run->plugins);
    map_free(&run->trainer_entries);
    VECTOR_FREE(&run->skipped);
    run->trainer_track = NULL;
    run->has_prefixed_tag = false;
    arena_release(&run->arena);
    run->last_tag = NULL;
    run->was_loaded = false;
}

static void forget_explanation(struct run *run)
{
    explanation_release(run->explanation);
    run->explanation = NULL;
    VECTOR_FOREACH (file, &run->files)
        if ((*file)->kind == LOG_EXPLAIN)
            log_file_rewind(*file);
}

void run_extras_free(struct run_extras *extras)
{
    VECTOR_RELEASE(&extras->dumps, free);
    free(extras->profile);
}

bool run_set_halves(struct run *run, struct run *const *halves)
{
    bool has_changed = false;
    for (size_t i = 0; i < RUN_HALVES; i++) {
        has_changed |= run->halves[i] != (halves ? halves[i] : NULL);
        if (run->halves[i])
            run->halves[i]->whole = NULL;
        run->halves[i] = halves ? halves[i] : NULL;
        if (run->halves[i])
            run->halves[i]->whole = run;
    }
    return has_changed;
}

struct run_members run_members(const struct run *run)
{
    struct run_members members = { { (struct run *)run }, { "" }, 1 };
    for (size_t i = 0; run_shows_halves(run) && i < RUN_HALVES; i++, members.count++) {
        members.runs[members.count] = run->halves[i];
        members.prefixes[members.count] = RUN_HALF_PREFIXES[i];
    }
    return members;
}

void run_free(struct run *run)
{
    run_set_halves(run->whole ? run->whole : run, NULL);
    forget_samples(run);
    explanation_release(run->explanation);
    graph_load_free(run->graph_trial);
    MAP_FOREACH (entry, &run->files_by_name)
        log_file_free(entry->pointer);
    map_free(&run->files_by_name);
    VECTOR_FREE(&run->files);
    run_extras_free(&run->extras);
    json_decref(run->job);
    json_decref(run->job_setup);
    free(run->id);
    free(run->path);
    free(run);
}

static bool holds_samples(const struct log_file *file)
{
    return LOG_FORMATS[file->kind].holds_samples;
}

void run_rewind_file(struct run *run, struct log_file *file)
{
    if (file->kind == LOG_EXPLAIN)
        forget_explanation(run);
    if (holds_samples(file) && file->reader.offset) {
        forget_samples(run);
        VECTOR_FOREACH (other, &run->files)
            if (holds_samples(*other))
                log_file_rewind(*other);
    }
    log_file_rewind(file);
}

void run_note_file(struct run *run, const char *name)
{
    struct log_file *file = map_get(&run->files_by_name, span_of(name));
    if (!file) {
        file = log_file_new(run->path, name);
        map_insert(&run->files_by_name, span_of(file->name), NULL)->pointer = file;
    }
    file->is_listed = true;
}

bool run_end_listing(struct run *run)
{
    const struct log_file *explained = run_explain_file(run);
    size_t count = run->files.count, kept = 0;
    VECTOR_FOREACH (file, &run->files)
        if (!(*file)->is_listed)
            run_rewind_file(run, *file);
    VECTOR_FOREACH (file, &run->files) {
        if ((*file)->is_listed) {
            kept++;
            continue;
        }
        explained = explained == *file ? NULL : explained;
        map_remove(&run->files_by_name, span_of((*file)->name));
        log_file_free(*file);
    }
    run->files.count = 0;
    MAP_FOREACH (entry, &run->files_by_name) {
        VECTOR_PUSH(&run->files, entry->pointer);
        (*VECTOR_LAST(&run->files))->is_listed = false;
    }
    VECTOR_SORT(&run->files, log_file_compare);
    if (run_explain_file(run) != explained)
        forget_explanation(run);
    return kept != count || kept != run->files.count;
}

bool run_update_file(struct run *run, struct log_file *file, const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size;
    double modified = log_file_seconds(status->st_mtim);
    bool can_be_read_now = file->is_unreadable && access(file->path, R_OK) == 0;
    if (status->st_ino == file->inode && size == file->size && modified == file->modified && !can_be_read_now)
        return false;
    if (file->inode &&
        (status->st_ino != file->inode || size < file->size || LOG_FORMATS[file->kind].is_read_whole))
        run_rewind_file(run, file);
    file->inode = status->st_ino;
    file->size = size;
    file->modified = modified;
    file->changed = log_file_seconds(status->st_ctim);
    file->is_behind = true;
    return true;
}

size_t run_count_files(const struct run *run, enum log_kind kind)
{
    size_t count = 0;
    VECTOR_FOREACH (file, &run->files)
        count += (*file)->kind == kind;
    return count;
}

bool run_is_listed(const struct run *run)
{
    VECTOR_FOREACH (file, &run->files)
        if ((*file)->kind != LOG_EXPLAIN && !LOG_FORMATS[(*file)->kind].is_accessory && !(*file)->passed_over)
            return true;
    return run->extras.dumps.count || run->extras.profile;
}

const char *run_title(const struct run *run)
{
    VECTOR_FOREACH (file, &run->files)
        if ((*file)->title)
            return (*file)->title;
    return NULL;
}

void run_skip(struct run *run, const char *format, ...)
{
    char text[LONGEST_SKIPPED];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    VECTOR_FOREACH (known, &run->skipped) {
        if (span_is(known->what, text) || known == run->skipped.items + MOST_SKIPPED) {
            known->count++;
            return;
        }
    }
    struct span what = run->skipped.count < MOST_SKIPPED ? span_of(text) : SPAN("values of further kinds");
    VECTOR_PUSH(&run->skipped, (struct skipped){ arena_copy(&run->arena, what), 1 });
}

bool run_has_summaries(const struct run *run)
{
    return VECTOR_ANY(file, &run->files, holds_samples(*file) || (*file)->kind == LOG_MODEL) ||
           run_shows_halves(run);
}

struct log_file *run_explain_file(const struct run *run)
{
    for (size_t i = run->files.count; i--;)
        if (run->files.items[i]->kind == LOG_EXPLAIN)
            return run->files.items[i];
    return NULL;
}

bool run_must_read(const struct run *run, const struct log_file *file)
{
    if (file->kind == LOG_EXPLAIN && (!run->explanation || file != run_explain_file(run)))
        return false;
    return file->is_behind || (file->graph.serial && file->graph.modes_tried < GRAPH_MODES);
}

struct run_status run_status(const struct run *run)
{
    struct run_status status = { .is_loaded = true };
    double changed = 0;
    VECTOR_FOREACH (each, &run->files) {
        const struct log_file *file = *each;
        if (file->kind == LOG_EXPLAIN)
            continue;
        bool is_pending = (!file->inode && !file->is_unreadable) || run_must_read(run, file);
        status.created = MAX(status.created, (double)file->timestamp);
        status.updated = MAX(status.updated, file->modified);
        changed = MAX(changed, file->changed);
        status.bytes_total += file->size;
        /* Never the whole of a file whose graph has yet to be tried. */
        status.bytes_read += is_pending && file->size ? MIN(file->reader.offset, file->size - 1) : file->size;
        status.is_loaded &= !is_pending;
        status.has_lineage_to_read |= is_pending && file->kind == LOG_LINEAGE;
        status.is_damaged |= log_file_damage(file).reason != NULL;
    }
    if (status.created == 0)
        status.created = changed != 0 ? changed : run->folder_changed;
    if (status.updated == 0)
        status.updated = run->folder_changed;
    return status;
}

struct span run_show_name(struct span name, struct buffer *room)
{
    size_t before = room->len;
    for (struct span rest = name; rest.len;) {
        size_t length = *rest.ptr ? span_utf8_length(rest) : 0;
        if (!length && room->len == before)
            buffer_add(room, (struct span){ name.ptr, (size_t)(rest.ptr - name.ptr) });
        struct span character = span_take(&rest, MAX(length, 1));
        if (!length)
            buffer_format(room, "\\x%02x", (unsigned char)*character.ptr);
        else if (room->len > before)
            buffer_add(room, character);
    }
    return room->len > before ? (struct span){ room->data + before, room->len - before } : name;
}

struct tag *run_find_tag(const struct run *run, enum tag_kind kind, struct span name)
{
    struct buffer room = { 0 };
    struct tag *tag = map_get(&run->tags[kind].by_name, name);
    if (!tag)
        tag = map_get(&run->tags[kind].by_name, run_show_name(name, &room));
    buffer_free(&room);
    return tag;
}

struct tag *run_find_shown_tag(const struct run *run, enum tag_kind kind, struct span name)
{
    for (size_t i = 0; run_shows_halves(run) && i < RUN_HALVES; i++)
        if (span_skip(&name, span_of(RUN_HALF_PREFIXES[i])))
            return run_find_tag(run->halves[i], kind, name);
    return run_find_tag(run, kind, name);
}

static int compare_tags(const void *a, const void *b)
{
    return span_compare((*(struct tag *const *)a)->name, (*(struct tag *const *)b)->name);
}

/* Byte `at` of NAME/KIND. A name holds no NUL. */
static unsigned char byte_with_kind(const struct tag *tag, size_t at)
{
    size_t length = tag->name.len;
    return at < length ? tag->name.ptr[at] : at == length ? '/' : TAG_KIND_NAMES[tag->kind][at - length - 1];
}

static int compare_tags_with_kind(const void *a, const void *b)
{
    const struct tag *first = *(struct tag *const *)a, *second = *(struct tag *const *)b;
    size_t at = MIN(first->name.len, second->name.len);
    int order = memcmp(first->name.ptr, second->name.ptr, at);
    while (!order && !(order = byte_with_kind(first, at) - byte_with_kind(second, at)) &&
           byte_with_kind(first, at))
        at++;
    return order;
}

/* Merges in the tags that the sorted list lacks, from the last of them down. */
static void sort_new_tags(struct tag_index *index, bool with_kind)
{
    tag_list *sorted = &index->sorted[with_kind];
    int (*compare)(const void *, const void *) = with_kind ? compare_tags_with_kind : compare_tags;
    struct tag *added[MOST_UNSORTED];
    size_t end = sorted->count, left = index->list.count - end;
    if (!left)
        return;
    qsort(memcpy(added, index->list.items + end, left * sizeof *added), left, sizeof *added, compare);
    VECTOR_RESERVE(sorted, index->list.count);
    sorted->count = index->list.count;
    for (; left; left--) {
        size_t at = BISECT(i, 0, end, compare(&sorted->items[i], &added[left - 1]) < 0);
        memmove(sorted->items + at + left, sorted->items + at, (end - at) * sizeof *added);
        sorted->items[at + left - 1] = added[left - 1];
        end = at;
    }
}

struct tag *run_make_tag(struct run *run, enum tag_kind kind, struct span name)
{
    struct tag *tag = run_find_tag(run, kind, name);
    if (tag)
        return tag;
    struct buffer room = { 0 };
    tag = ARENA_NEW(&run->arena, struct tag);
    tag->name = arena_copy(&run->arena, run_show_name(name, &room));
    tag->kind = kind;
    for (size_t i = 0; i < RUN_HALVES; i++)
        run->has_prefixed_tag |= span_starts_with(name, span_of(RUN_HALF_PREFIXES[i]));
    buffer_free(&room);
    struct tag_index *index = &run->tags[kind];
    map_insert(&index->by_name, tag->name, NULL)->pointer = tag;
    VECTOR_PUSH(&index->list, tag);
    if (index->list.count % MOST_UNSORTED == 0) {
        sort_new_tags(index, false);
        sort_new_tags(index, true);
    }
    return tag;
}

struct tag *const *run_sorted_tags(struct run *run, enum tag_kind kind, bool with_kind, size_t *count)
{
    struct tag_index *index = &run->tags[kind];
    sort_new_tags(index, with_kind);
    *count = index->list.count;
    return index->sorted[with_kind].items;
}
