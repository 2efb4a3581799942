#include "streams/profiler/profile.h"

#include <dirent.h>
#include <math.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "streams/profiler/files.h"

enum { MAX_NAMES = 100000 };

struct span profile_match(const char *pattern, struct span name)
{
    struct span suffix = span_of(pattern), prefix = span_cut(&suffix, '*');
    if (!span_skip(&name, prefix) || !span_ends_with(name, suffix))
        return (struct span){ 0 };
    return (struct span){ name.ptr, name.len - suffix.len };
}

static struct span name_of(struct arena *arena, const char *inner, const struct file_kind *kind,
                           struct span device)
{
    struct span suffix = span_of(kind->pattern), prefix = span_cut(&suffix, '*');
    if (!suffix.ptr)
        return prefix;
    return arena_format(arena, "%s%.*s%.*s%.*s", inner, SPAN_ARGS(prefix), SPAN_ARGS(device),
                        SPAN_ARGS(suffix));
}

/* `path` is NULL if there is no such thing. False if it may not be looked at. */
static bool resolve(struct profile *profile, struct span name, const char **path, struct stat *status)
{
    struct error err = { 0 };
    struct span relative =
        arena_format(profile->turn.arena, "%.*s/%.*s", SPAN_ARGS(profile->folder), SPAN_ARGS(name));
    *path = file_resolve_inside(profile->turn.arena, profile->base, relative, profile->follow_links, &err);
    if (*path && stat(*path, status) != 0)
        *path = NULL;
    if (!err.kind || err.kind == &NO_SUCH_PATH)
        return true;
    *profile->turn.err = err;
    return false;
}

double profile_modified(struct profile *profile, struct span name)
{
    const char *path;
    struct stat status;
    if (!resolve(profile, name, &path, &status) || !path) {
        *profile->turn.err = (struct error){ 0 }; /* whoever reads the file will hear of it */
        return 0;
    }
    return (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9;
}

struct listing {
    struct names names;
    DIR *folder;
    bool has_begun, exists;
};

static void release_listing(void *subject)
{
    struct listing *listing = subject;
    if (listing->folder)
        closedir(listing->folder);
    VECTOR_FREE(&listing->names.list);
}

struct names *profile_names(struct turn *turn)
{
    return &((struct listing *)turn_resource(turn, sizeof(struct listing), release_listing))->names;
}

static int compare_names(const void *a, const void *b)
{
    return span_compare(*(const struct span *)a, *(const struct span *)b);
}

static bool list_one(struct turn *turn, struct listing *listing)
{
    struct stat status;
    const struct dirent *entry = readdir(listing->folder);
    if (!entry) {
        closedir(listing->folder);
        listing->folder = NULL;
        VECTOR_SORT(&listing->names.list, compare_names);
    } else if (entry->d_name[0] != '.') {
        bool is_unclear = entry->d_type == DT_UNKNOWN || entry->d_type == DT_LNK;
        bool is_folder = is_unclear ? fstatat(dirfd(listing->folder), entry->d_name, &status, 0) == 0 &&
                                          S_ISDIR(status.st_mode)
                                    : entry->d_type == DT_DIR;
        VECTOR_PUSH(&listing->names.list,
                    arena_format(turn->arena, "%s%s", entry->d_name, is_folder ? "/" : ""));
    }
    return listing->names.list.count <= MAX_NAMES ||
           error_set(turn->err, &OVER_LIMIT, "a profile's folder has more than %d entries", MAX_NAMES);
}

/* With `if_absent` NULL, a folder that is absent is empty. */
static const struct names *list(struct profile *profile, struct span subfolder,
                                const struct error_kind *if_absent)
{
    struct turn *turn = &profile->turn;
    struct listing *listing = turn_resource(turn, sizeof *listing, release_listing);
    if (!listing->has_begun) {
        const char *path;
        struct stat status;
        listing->has_begun = true;
        if (!resolve(profile, subfolder, &path, &status))
            return NULL;
        listing->exists = path && S_ISDIR(status.st_mode);
        if (listing->exists && !(listing->folder = opendir(path))) {
            error_from_errno(turn->err, "open", arena_copy(turn->arena, profile->folder).ptr);
            return NULL;
        }
    }
    if (!listing->exists && if_absent)
        return error_null(turn->err, if_absent, "there is no folder %.*s", SPAN_ARGS(profile->folder));
    TURN_WHILE (turn, entry, listing->folder, return NULL)
        if (!list_one(turn, listing))
            return NULL;
    return &listing->names;
}

const struct names *profile_list(struct profile *profile, struct span subfolder)
{
    return list(profile, subfolder, NULL);
}

bool profile_lists(const struct names *names, struct span name)
{
    return names->list.count &&
           bsearch(&name, names->list.items, names->list.count, sizeof name, compare_names);
}

/* The trace that stands in for the device's file, if any. */
static struct span trace_for(const struct profile *profile, const struct file_kind *kind, struct span device)
{
    const struct cell *row = profile->traces ? sheet_find(profile->traces, device) : NULL;
    return row && (parsed_file_comes_from_trace(kind) || kind->is_trace) ? cell_span(row[1])
                                                                         : (struct span){ 0 };
}

bool profile_has(const struct profile *profile, const struct file_kind *kind, struct span device)
{
    struct arena scratch = { 0 };
    bool found = trace_for(profile, kind, device).ptr ||
                 profile_lists(profile->files, name_of(&scratch, "", kind, device));
    arena_release(&scratch);
    return found;
}

static bool is_number(struct span text)
{
    int64_t number;
    return span_to_int(text, &number) && text.ptr[0] >= '0';
}

enum { BY_TEXT, BY_NUMBER };

static const struct names *devices_by(struct profile *profile, const struct file_kind *const *kinds,
                                      size_t order)
{
    struct turn *turn = &profile->turn;
    struct sheet *found = sheet_for_turn(turn, 2);
    size_t ranks = profile->traces ? sheet_height(profile->traces) : 0;
    TURN_FOR (turn, i, ranks + profile->files->list.count, return NULL)
        for (const struct file_kind *const *kind = kinds; *kind; kind++) {
            struct span device = i < ranks
                                     ? cell_span(*sheet_at(profile->traces, i))
                                     : profile_match((*kind)->pattern, profile->files->list.items[i - ranks]);
            if (is_number(device) && (i >= ranks || parsed_file_comes_from_trace(*kind)))
                sheet_row(found, arena_copy(turn->arena, device))[BY_NUMBER] =
                    cell_of_int(profile_device_number(device));
        }
    const struct table_selection *sorted = sheet_sort(turn, found, order);
    if (!sorted)
        return NULL;
    struct names *devices = profile_names(turn);
    TURN_FOR (turn, i, sorted->count, return NULL)
        VECTOR_PUSH(&devices->list, cell_span(*sheet_selected_row(sorted, i)));
    return devices;
}

const struct names *profile_devices(struct profile *profile, const struct file_kind *const *kinds)
{
    return devices_by(profile, kinds, BY_NUMBER);
}

const struct names *profile_device_list(struct profile *profile)
{
    /* On the CPU, recent MindSpore writes no profiler_info. */
    const struct file_kind *kinds[] = { &INFO_FILE, *profile->inner ? &CPU_TYPES_FILE : NULL, NULL };
    return devices_by(profile, kinds, BY_TEXT);
}

static uint64_t stamp_of(const struct stat *status)
{
    /* File times are coarse: one that has only just changed may change again and keep them. */
    double changed = (double)status->st_ctim.tv_sec + (double)status->st_ctim.tv_nsec * 1e-9,
           now = clock_wall();
    double figures[] = { (double)status->st_ino, (double)status->st_size, changed,
                         fabs(now - changed) < 0.02 ? now : 0 };
    return (uint64_t)map_hash((struct span){ (const char *)figures, sizeof figures }) << 32 ^
           (uint64_t)status->st_ctim.tv_nsec;
}

static bool acquire(struct profile *profile, const struct file_kind *kind, struct span device,
                    struct parsed_file **result);

static bool set_up(struct profile *profile, struct parsed_file *parsed, struct span device, struct span name,
                   const char *path)
{
    const struct file_kind *kind = parsed->kind;
    parsed->name = arena_copy(&parsed->arena, name).ptr;
    parsed->input = (struct input){ .name = parsed->name, .ended = true };
    if (!kind->read || (parsed_file_comes_from_trace(kind) && trace_for(profile, kind, device).ptr))
        return acquire(profile, &TRACE_FILE, name, &parsed->origin) &&
               (parsed->origin ||
                error_set(profile->turn.err, &PROFILE_NO_FILE, "%s has gone", parsed->name));
    for (size_t i = 0; i < PARSED_FILE_MAX_JOINS && kind->joins[i]; i++)
        if (!acquire(profile, kind->joins[i], device, &parsed->joined[i]))
            return false;
    return input_open(&parsed->input, path, parsed->name, profile->turn.err) ||
           error_set(profile->turn.err, kind->malformed, "cannot read %s", parsed->name);
}

/* `result` is NULL if the file is absent; otherwise it is to be released, even after a failure. */
static bool acquire(struct profile *profile, const struct file_kind *kind, struct span device,
                    struct parsed_file **result)
{
    const char *path, *joined_path;
    struct stat status;
    struct span name = trace_for(profile, kind, device);
    if (name.ptr && kind->is_trace)
        kind = &TRACE_FILE;
    if (!name.ptr)
        name = name_of(profile->turn.arena, profile->inner, kind, device);
    if (!resolve(profile, name, &path, &status))
        return false;
    if (!path || !S_ISREG(status.st_mode))
        return true;
    uint64_t stamp = stamp_of(&status);
    for (size_t i = 0; i < PARSED_FILE_MAX_JOINS && kind->joins[i]; i++) {
        if (!resolve(profile, name_of(profile->turn.arena, profile->inner, kind->joins[i], device),
                     &joined_path, &status))
            return false;
        stamp = stamp * 31 + (joined_path ? stamp_of(&status) : 0);
    }
    *result = store_acquire(profile->store, kind, path, stamp);
    return (*result)->name || set_up(profile, *result, device, name, path);
}

struct pin {
    struct parsed_file *parsed;
    bool has_begun;
};

static void release_pin(void *pin)
{
    store_release(((struct pin *)pin)->parsed);
}

const struct parsed_file *profile_load(struct profile *profile, const struct file_kind *kind,
                                       struct span device, const struct error_kind *if_absent)
{
    static const struct parsed_file absent = { .is_absent = true };
    struct turn *turn = &profile->turn;
    struct pin *pin = turn_resource(turn, sizeof *pin, release_pin);
    if (!pin->has_begun && !acquire(profile, kind, device, &pin->parsed))
        return NULL;
    pin->has_begun = true;
    if (!pin->parsed && if_absent)
        return error_null(turn->err, if_absent, "there is no %s in %.*s",
                          name_of(turn->arena, profile->inner, kind, device).ptr, SPAN_ARGS(profile->folder));
    if (!pin->parsed)
        return &absent;
    while (!pin->parsed->is_ready || pin->parsed->error.kind) {
        if (parsed_file_step(pin->parsed) == FAILED) {
            *turn->err = pin->parsed->error;
            return NULL;
        }
        /* A file that wants more has had a whole turn of its own. */
        if ((turn->is_over = pin->parsed->turn.is_over || !turn_goes_on(turn)))
            return NULL;
    }
    return pin->parsed;
}

bool profile_enter_run(struct profile *profile, struct span run)
{
    profile->folder = run;
    profile->inner = "";
    profile->traces = NULL;
    return (profile->files = list(profile, SPAN("."), &PROFILE_NO_RUN)) != NULL;
}

bool profile_enter_folder(struct profile *profile, struct span subfolder)
{
    struct span *folder = TURN_STATE(&profile->turn, struct span);
    if (!folder->ptr)
        *folder =
            arena_format(profile->turn.arena, "%.*s/%.*s", SPAN_ARGS(profile->folder), SPAN_ARGS(subfolder));
    profile->folder = *folder;
    profile->folder_name = subfolder;
    if (!(profile->files = list(profile, SPAN("."), &PROFILE_NO_FOLDER)))
        return false;
    profile->inner = profile_lists(profile->files, SPAN("FRAMEWORK/")) ? "FRAMEWORK/" : "";
    return !*profile->inner || (profile->files = profile_list(profile, span_of(profile->inner)));
}

void profile_enter_traces(struct profile *profile, struct span subfolder, struct sheet *traces)
{
    static const struct names none;
    profile->folder_name = subfolder;
    profile->files = &none;
    profile->traces = traces;
}
