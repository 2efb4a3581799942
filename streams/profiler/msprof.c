#include "streams/profiler/msprof.h"

#include <inttypes.h>

#include "streams/profiler/files.h"

enum { MAX_DEPTH = 4 }; /* links may form a loop */

/* Leaves `path` alone if there is no such file below the folder, whose name ends in a slash. */
static bool find_info(struct profile *profile, struct span folder, int depth, struct span *path)
{
    struct turn *turn = &profile->turn;
    const struct names *names = profile_list(profile, folder);
    if (!names)
        return false;
    TURN_WHILE (turn, i, i < names->list.count && !path->ptr, return false) {
        struct span name = names->list.items[i];
        bool is_folder = span_ends_with(name, SPAN("/"));
        if (is_folder ? depth == MAX_DEPTH
                      : !span_starts_with(name, SPAN("info.json.")) || span_ends_with(name, SPAN(".done")))
            continue;
        struct span inner = arena_format(turn->arena, "%s%s", folder.ptr, name.ptr);
        struct span *found = TURN_STATE(turn, struct span);
        if (is_folder && !find_info(profile, inner, depth + 1, found))
            return false;
        *path = is_folder ? *found : inner;
    }
    return true;
}

const struct table_selection *msprof_ranks(struct profile *profile)
{
    struct turn *turn = &profile->turn;
    struct sheet *ranks = sheet_for_turn(turn, MSPROF_WIDTH);
    const struct names *names = profile_list(profile, SPAN("."));
    if (!names)
        return NULL;
    TURN_FOR (turn, i, names->list.count, return NULL) {
        struct span folder = names->list.items[i];
        if (!span_find(profile_match("PROF_*/", folder), SPAN("_")))
            continue;
        struct span *path = TURN_STATE(turn, struct span);
        const struct parsed_file *info = NULL;
        if (!find_info(profile, folder, 1, path) ||
            (path->ptr && !(info = profile_load(profile, &ANY_JSON_FILE, *path, NULL))))
            return NULL;
        int64_t rank =
            info ? profile_device_number(json_index_word(json_index_get(info->root, "rank_id"))) : 0;
        struct cell *row = sheet_row(ranks, arena_format(turn->arena, "%" PRId64, MAX(rank, 0)));
        row[MSPROF_RANK] = cell_of_int(MAX(rank, 0));
        row[MSPROF_OUTPUT] =
            cell_of_text(arena_format(turn->arena, "%smindstudio_profiler_output/", folder.ptr));
    }
    return sheet_sort(turn, ranks, MSPROF_RANK);
}

const struct names *msprof_files(struct profile *profile, const struct cell *rank, const char *pattern)
{
    struct turn *turn = &profile->turn;
    const struct names *names = profile_list(profile, cell_span(rank[MSPROF_OUTPUT]));
    if (!names)
        return NULL;
    struct names *latest = profile_names(turn);
    struct span *latest_stamp = TURN_STATE(turn, struct span);
    TURN_FOR (turn, i, names->list.count, return NULL) {
        struct span middle = profile_match(pattern, names->list.items[i]), slice, stamp;
        span_split_last(middle, '_', &slice, &stamp);
        int order = span_compare(stamp, *latest_stamp);
        if (!middle.ptr || order < 0 || profile_device_number(stamp) <= 0)
            continue;
        if (order > 0)
            latest->list.count = 0;
        *latest_stamp = stamp;
        VECTOR_PUSH(&latest->list,
                    arena_format(turn->arena, "%s%s", rank[MSPROF_OUTPUT].text, names->list.items[i].ptr));
    }
    return latest;
}

bool msprof_add_models(struct profile *profile, const struct cell *rank, struct sheet *models)
{
    struct turn *turn = &profile->turn;
    const struct names *files = msprof_files(profile, rank, "step_trace_*.csv");
    if (!files)
        return false;
    TURN_FOR (turn, i, files->list.count, return false) {
        const struct parsed_file *file = profile_load(profile, &ANY_RECORDS_FILE, files->list.items[i], NULL);
        if (!file)
            return false;
        size_t column = parsed_file_column_loosely(file->columns, file->sheet.table.width, SPAN("Model ID"));
        TURN_FOR (turn, k, column < file->sheet.table.width ? parsed_file_height(file) : 0, return false) {
            int64_t id;
            if (span_to_int(span_trim(cell_span(parsed_file_row(file, k)[column])), &id))
                sheet_row(models, arena_format(turn->arena, "%" PRId64, id))[1] = cell_of_int(id);
        }
    }
    return true;
}
