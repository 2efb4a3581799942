#include "streams/dumps/dump.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "streams/dumps/detect.h"

#define LARGEST_METADATA (4 * MIB)

enum { MOST_TOP_ENTRIES = 100000, MOST_STAMPED = 256 };

const struct error_kind NOT_A_DUMP = { 400, "5054B285" };
const struct error_kind BAD_DUMP_SETTINGS = { 400, "5054B286" };

PRINTF_LIKE(4, 0)
static const char *resolve(const struct dump *dump, struct arena *arena, struct error *err,
                           const char *format, va_list arguments)
{
    struct buffer relative = { 0 };
    buffer_format(&relative, "%s/", dump->folder);
    buffer_vformat(&relative, format, arguments);
    const char *path =
        file_resolve_inside(arena, dump->fence.base, buffer_span(&relative), dump->fence.follow_links, err);
    buffer_free(&relative);
    return path;
}

const char *dump_path(const struct dump *dump, struct arena *arena, struct error *err, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *path = resolve(dump, arena, err, format, arguments);
    va_end(arguments);
    return path;
}

DIR *dump_open_folder(const struct dump *dump, const char *format, ...)
{
    struct arena scratch = { 0 };
    struct error ignored;
    va_list arguments;
    va_start(arguments, format);
    const char *path = resolve(dump, &scratch, &ignored, format, arguments);
    va_end(arguments);
    DIR *folder = path ? opendir(path) : NULL;
    arena_release(&scratch);
    return folder;
}

json_t *dump_read_metadata(const struct dump *dump, const struct dump_rank *rank, const char *name,
                           struct error *err)
{
    struct arena scratch = { 0 };
    struct buffer file = { 0 };
    json_t *json = NULL;
    const char *path = dump_path(dump, &scratch, err, "%s/.dump_metadata/%s", rank->folder, name);
    if (path && file_read_all(path, LARGEST_METADATA, &file, err)) {
        json_error_t fault;
        struct span text = span_without_mark(buffer_span(&file));
        if (!(json = json_loadb(text.ptr, text.len, 0, &fault)))
            error_set(err, &BAD_VALUE, "%s/.dump_metadata/%s, line %d: %s", rank->folder, name, fault.line,
                      fault.text);
    }
    buffer_free(&file);
    arena_release(&scratch);
    return json;
}

static int by_id(const void *left, const void *right)
{
    const struct dump_rank *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

/* Each step takes one entry of the dump's folder. */
static enum outcome find_rank(struct dump *dump, struct error *err)
{
    const struct dirent *entry = readdir(dump->opening.folder);
    int id;
    if (entry && dump->opening.entries++ < MOST_TOP_ENTRIES) {
        if (detect_rank_name(span_of(entry->d_name), &id) &&
            detect_rank_folder(dump->opening.path, entry->d_name) && !dump_find_rank(dump, id))
            VECTOR_PUSH(&dump->ranks, (struct dump_rank){ .id = id, .folder = xstrdup(entry->d_name) });
        return dump->ranks.count <= DUMP_MAX_RANKS
                   ? AGAIN
                   : error_set(err, &OVER_LIMIT, "a dump has at most %d ranks", DUMP_MAX_RANKS);
    }
    if (!dump->ranks.count)
        return error_set(
            err, &NOT_A_DUMP,
            "the folder is no dump: a dump holds rank_0/.dump_metadata, or the same for another rank");
    VECTOR_SORT(&dump->ranks, by_id);
    return DONE;
}

static bool read_settings(struct dump *dump, struct error *err)
{
    const struct dump_rank *lowest = &dump->ranks.items[0];
    struct error ignored;
    if (!(dump->settings = dump_read_metadata(dump, lowest, "data_dump.json", err))) {
        err->kind = &BAD_DUMP_SETTINGS;
        return false;
    }
    dump->config = dump_read_metadata(dump, lowest, "config.json", &ignored);
    dump->rank_table = dump_read_metadata(dump, lowest, "hccl.json", &ignored);
    dump->net_name = json_string_value(
        json_object_get(json_object_get(dump->settings, "common_dump_settings"), "net_name"));
    return (dump->net_name && *dump->net_name) ||
           error_set(err, &BAD_DUMP_SETTINGS,
                     "%s/.dump_metadata/data_dump.json has no common_dump_settings.net_name", lowest->folder);
}

static bool read_findings(const struct dump *dump, struct dump_rank *rank, struct error *err)
{
    enum { FORMAT_VERSION = 1 };
    json_t *file = dump_read_metadata(dump, rank, "stepscope.json", err);
    if (!file) /* a damaged one costs only its findings, which a check then looks for itself */
        return true;
    const json_t *saved = json_object_get(file, "findings");
    rank->was_watched = json_integer_value(json_object_get(file, "version")) == FORMAT_VERSION;
    struct arena scratch = { 0 };
    for (size_t i = 0; i < json_array_size(saved); i++)
        findings_add(&rank->findings, finding_read(&scratch, json_array_get(saved, i), rank->id));
    arena_release(&scratch);
    json_decref(file);
    return rank->was_watched || error_set(err, &BAD_DUMP_SETTINGS,
                                          "%s/.dump_metadata/stepscope.json is not version %d of the format: "
                                          "a newer stepscope may read it",
                                          rank->folder, FORMAT_VERSION);
}

/* Sums up the identity and age of what is in a folder, and closes it. */
static uint64_t stamp_entries(DIR *folder)
{
    uint64_t stamp = 0;
    const struct dirent *entry;
    struct stat status;
    for (size_t seen = 0; folder && seen < MOST_STAMPED && (entry = readdir(folder)); seen++)
        if (entry->d_name[0] != '.' &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            stamp += status.st_ino + (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                     (uint64_t)status.st_mtim.tv_nsec;
    if (folder)
        closedir(folder);
    return stamp;
}

/* Ranks are written together, so the first stands for all. */
static uint64_t stamp_of(const struct dump *dump)
{
    const char *rank = dump->ranks.items[0].folder;
    return dump->ranks.count + stamp_entries(dump_open_folder(dump, "%s/.dump_metadata", rank)) +
           stamp_entries(dump_open_folder(dump, "%s/graphs", rank)) +
           stamp_entries(dump_open_folder(dump, "%s/%s", rank, dump->net_name));
}

struct dump *dump_new(struct dump_fence fence, struct span folder, struct error *err)
{
    struct dump *dump = xcalloc(1, sizeof *dump);
    dump->fence = fence;
    dump->folder = xformat("%.*s", SPAN_ARGS(folder.len ? folder : SPAN(".")));
    const char *path = dump->opening.path = dump_path(dump, &dump->opening.arena, err, ".");
    if (path && ((dump->opening.folder = opendir(path)) || error_from_errno(err, "open", dump->folder)))
        return dump;
    err->kind = &NOT_A_DUMP;
    dump_free(dump);
    return NULL;
}

enum outcome dump_open_step(struct dump *dump, struct error *err)
{
    if (dump->opening.folder) {
        enum outcome outcome = find_rank(dump, err);
        if (outcome != DONE)
            return outcome;
        closedir(dump->opening.folder);
        dump->opening.folder = NULL;
        if (!read_settings(dump, err))
            return FAILED;
        dump->stamp = stamp_of(dump);
    }
    if (!read_findings(dump, &dump->ranks.items[dump->opening.ranks++], err))
        return FAILED;
    return outcome_if_done(dump->opening.ranks == dump->ranks.count);
}

void dump_free(struct dump *dump)
{
    if (!dump)
        return;
    if (dump->opening.folder)
        closedir(dump->opening.folder);
    arena_release(&dump->opening.arena);
    VECTOR_FOREACH (rank, &dump->ranks) {
        VECTOR_FOREACH (root, &rank->roots) {
            VECTOR_FREE(&root->history);
            VECTOR_FREE(&root->dumped);
        }
        VECTOR_FREE(&rank->roots);
        graph_set_clear(&rank->graphs);
        findings_clear(&rank->findings);
        recorder_clear(&rank->recorder);
        free(rank->folder);
    }
    VECTOR_FREE(&dump->ranks);
    json_decref(dump->settings);
    json_decref(dump->config);
    json_decref(dump->rank_table);
    free(dump->folder);
    free(dump);
}

bool dump_is_there(const struct dump *dump, struct error *err)
{
    struct arena scratch = { 0 };
    struct error why;
    bool is_there =
        dump_path(dump, &scratch, &why, "%s", dump->ranks.items[0].folder) || why.kind != &NO_SUCH_PATH;
    arena_release(&scratch);
    return is_there || error_set(err, &NOT_A_DUMP, "the dump %s has been deleted or moved", dump->folder);
}

const char *dump_device_target(const struct dump *dump)
{
    const char *target = json_string_value(json_object_get(dump->config, "device_target"));
    return target && *target ? target : "Ascend";
}

const char *dump_version(const struct dump *dump)
{
    return json_string_value(json_object_get(dump->config, "ms_version"));
}

struct dump_rank *dump_find_rank(const struct dump *dump, int64_t id)
{
    return VECTOR_FIND(rank, &dump->ranks, rank->id == id);
}

struct dump_root *dump_find_root(const struct dump_rank *rank, int64_t number)
{
    return VECTOR_FIND(root, &rank->roots, root->number == number);
}

int64_t dump_root_of(const struct graph *graph)
{
    int64_t number;
    return span_to_int(graph_root_name(graph), &number) ? number : graph_set_number(graph);
}

size_t dump_seek_iteration(const iterations *list, int64_t iteration)
{
    return BISECT(i, 0, list->count, list->items[i] < iteration);
}

bool dump_has_iteration(const iterations *list, int64_t iteration)
{
    size_t at = dump_seek_iteration(list, iteration);
    return at < list->count && list->items[at] == iteration;
}

int64_t dump_next_iteration(const struct dump_rank *rank, int64_t from)
{
    int64_t next = NO_ITERATION;
    VECTOR_FOREACH (root, &rank->roots) {
        size_t at = dump_seek_iteration(&root->dumped, from);
        if (at < root->dumped.count && (next == NO_ITERATION || root->dumped.items[at] < next))
            next = root->dumped.items[at];
    }
    return next;
}

int64_t dump_previous_run(const struct dump_root *root, int64_t iteration)
{
    if (!root->history.count)
        return iteration - 1;
    size_t at = dump_seek_iteration(&root->history, iteration);
    return at && dump_has_iteration(&root->history, iteration) ? root->history.items[at - 1] : NO_ITERATION;
}
