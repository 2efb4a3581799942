#include "streams/runs/folder.h"

#include "streams/dumps/detect.h"
#include "streams/profiler/detect.h"

struct folder *folder_new_root(const char *path, const char *id)
{
    struct folder *folder = xcalloc(1, sizeof *folder);
    folder->watch = -1;
    folder->name = folder->path = xstrdup(path);
    folder->id = xstrdup(id);
    return folder;
}

struct folder *folder_new(struct folder *parent, const char *name)
{
    struct folder *folder = xcalloc(1, sizeof *folder);
    struct buffer room = { 0 };
    struct span shown = run_show_name(span_of(name), &room);
    folder->parent = parent;
    folder->watch = -1;
    folder->path = xformat("%s/%s", parent->path, name);
    folder->name = folder->path + strlen(parent->path) + 1;
    folder->id = xformat("%s/%.*s", strcmp(parent->id, "./") ? parent->id : ".", SPAN_ARGS(shown));
    folder->depth = parent->depth + 1;
    buffer_free(&room);
    return folder;
}

void folder_set_logs(struct folder *folder, file_names *names)
{
    VECTOR_RELEASE(&folder->logs, free);
    folder->logs = *names;
    *names = (file_names){ 0 };
    folder->kinds = 0;
    VECTOR_FOREACH (name, &folder->logs)
        folder->kinds |= 1u << log_format_of(span_of(*name));
}

void folder_free(struct folder *folder)
{
    folder_set_logs(folder, &(file_names){ 0 });
    VECTOR_FREE(&folder->children);
    free(folder->path);
    free(folder->id);
    free(folder);
}

bool folder_takes(const struct folder *folder, enum log_kind kind)
{
    return kind != LOG_NONE && (LOG_FORMATS[kind].is_found_deep || folder->depth <= 1);
}

bool folder_lists(const struct folder *folder, struct span name)
{
    bool is_from_macos = span_is(name, ".DS_Store") || span_starts_with(name, SPAN("._"));
    return !is_from_macos && (folder->part == PART_MLFLOW || folder_takes(folder, log_format_of(name)));
}

bool folder_is_dump(const struct folder *folder)
{
    return VECTOR_ANY(child, &folder->children,
                      (*child)->has_dump_metadata && detect_rank_name(span_of((*child)->name), NULL));
}

static int compare_newest_first(const void *a, const void *b)
{
    const struct folder *first = *(struct folder *const *)a, *second = *(struct folder *const *)b;
    if (first->modified != second->modified)
        return first->modified > second->modified ? -1 : 1;
    return strcmp(first->id, second->id);
}

static bool is_profile_of_parent(const struct folder *folder)
{
    return folder->parent && detect_profile_folder(span_of(folder->name)) &&
           detect_profile(folder->profile_marks);
}

/* MindSpore's timelines look like traces. */
static bool is_in_profile(const struct folder *folder)
{
    return folder && ((is_profile_of_parent(folder) && folder->profile_marks & PROFILE_MARK_MINDSPORE) ||
                      is_in_profile(folder->parent));
}

struct run_extras folder_extras(const struct folder *folder)
{
    /* For its dumps, a deeper folder must be a run for another reason. */
    bool may_be_run = folder->depth <= 1 || (folder->run && folder->run->files.count);
    VECTOR(const struct folder *) found = { 0 };
    VECTOR_FOREACH (child, &folder->children) {
        if ((may_be_run && (*child)->is_dump) || is_profile_of_parent(*child))
            VECTOR_PUSH(&found, *child);
    }
    VECTOR_SORT(&found, compare_newest_first);

    struct run_extras extras = { 0 };
    const struct folder *profile = NULL;
    VECTOR_FOREACH (child, &found) {
        if ((*child)->is_dump && may_be_run)
            VECTOR_PUSH(&extras.dumps, xstrdup((*child)->id));
        if (!profile && is_profile_of_parent(*child))
            profile = *child;
    }
    VECTOR_FREE(&found);
    if (!folder->parent && folder->is_dump)
        VECTOR_PUSH(&extras.dumps, xstrdup(folder->id));
    if (!profile && folder->profile_marks & PROFILE_MARK_TORCH && !is_profile_of_parent(folder) &&
        !is_in_profile(folder))
        profile = folder;
    if (profile) {
        extras.profile = xstrdup(profile->id);
        extras.profile_marks = profile->profile_marks;
    }
    return extras;
}

bool folder_extras_equal(const struct run_extras *a, const struct run_extras *b)
{
    bool same = a->dumps.count == b->dumps.count && a->profile_marks == b->profile_marks &&
                span_equal(span_of(a->profile), span_of(b->profile));
    for (size_t i = 0; same && i < a->dumps.count; i++)
        same = strcmp(a->dumps.items[i], b->dumps.items[i]) == 0;
    return same;
}
