#include "streams/profiler/pipeline.h"

#include <inttypes.h>

const struct parsed_file *pipeline_host_queue(struct profile *profile, struct span device)
{
    return profile_load_either(profile, &HOST_QUEUE_FILE, &HOST_ITERATOR_FILE, device);
}

const struct parsed_file *pipeline_device_queue(struct profile *profile, struct span device)
{
    return profile_load_either(profile, &FEED_MICROS_FILE, &FEED_NANOS_FILE, device);
}

const struct table_selection *pipeline_host_lines(struct turn *turn, const struct parsed_file *host,
                                                  int which)
{
    struct lines {
        struct cell operands[2];
        struct table_test tests[2];
    } *lines = TURN_STATE(turn, struct lines);
    *lines = (struct lines){ { cell_of_int(which == HOST_SAMPLES), cell_of_int(which) },
                             { { HOST_IS_SAMPLE, TABLE_IN, &lines->operands[0], 1 },
                               { HOST_DETAIL, TABLE_IN, &lines->operands[1], 1 } } };
    return sheet_select(
        turn, &host->sheet,
        (struct table_query){ lines->tests, which == HOST_SAMPLES ? 1 : 2, TABLE_ASCENDING, HOST_BATCH });
}

double pipeline_wait_ms(const struct parsed_file *feed, size_t index)
{
    const struct cell *row = parsed_file_row(feed, index);
    int64_t exact; /* ns since 1970 are too long for a double */
    bool is_exact = row[FEED_END].type == CELL_INT && row[FEED_START].type == CELL_INT &&
                    !__builtin_sub_overflow(row[FEED_END].integer, row[FEED_START].integer, &exact);
    double wait =
        (is_exact ? (double)exact : cell_number(row[FEED_END]) - cell_number(row[FEED_START])) / 1e3;
    return feed->kind == &FEED_NANOS_FILE ? wait / 1e3 : wait;
}

enum pipeline_stage pipeline_bottleneck(const struct parsed_file *host, const struct parsed_file *feed)
{
    if (parsed_file_sum(host, HOST_IS_EMPTY) * 100 >
        parsed_file_sum(host, HOST_IS_SAMPLE) * QUEUE_EMPTY_PERCENT)
        return STAGE_PROCESSING;
    return parsed_file_sum(feed, FEED_IS_EMPTY) ? STAGE_TRANSMISSION : STAGE_NONE;
}

bool pipeline_is_leaf(const struct cell *row)
{
    return row[OP_CHILDREN].type != CELL_JSON || span_is(cell_span(row[OP_CHILDREN]), "[]");
}

static bool is_root(const struct cell *row)
{
    return row[OP_PARENT].type == CELL_NULL;
}

/* `usages` has each operator's by its id. */
static bool has_fuller_child(const struct cell *row, const struct sheet *usages)
{
    struct json_index children = { 0 };
    const struct json_node *list = json_index_parse_all(&children, cell_span(row[OP_CHILDREN]));
    bool found = false;
    JSON_INDEX_FOREACH (id, list) {
        const struct cell *child = sheet_find(usages, json_index_word(id));
        found |= child && cell_number(child[1]) - cell_number(row[OP_USAGE]) > 0.1;
    }
    json_index_free(&children);
    return found;
}

const struct sheet *pipeline_slow_operators(struct profile *profile, struct span device)
{
    struct turn *turn = &profile->turn;
    const struct parsed_file *file = profile_load(profile, &PIPELINE_FILE, device, NULL);
    if (!file)
        return NULL;
    struct sheet *usages = sheet_for_turn(turn, 2), *slow = sheet_for_turn(turn, PIPELINE_FILE.width);
    bool *has_slack = TURN_STATE(turn, bool);
    size_t height = parsed_file_height(file);
    TURN_FOR (turn, i, height, return NULL) {
        const struct cell *row = parsed_file_row(file, i);
        sheet_row(usages, arena_format(turn->arena, "%" PRId64, row[OP_ID].integer))[1] = row[OP_USAGE];
        *has_slack |= !is_root(row) && cell_number(row[OP_USAGE]) < 0.8;
    }
    /* Twice from the last row up: first the sources that starve, then the operators that fall behind. */
    TURN_FOR (turn, i, *has_slack ? 2 * height : 0, return NULL) {
        const struct cell *row = parsed_file_row(file, height - 1 - i % height);
        bool is_slow = i < height ? pipeline_is_leaf(row) && cell_number(row[OP_USAGE]) < 0.6
                                  : has_fuller_child(row, usages);
        if (is_slow && !is_root(row))
            memcpy(table_add_row(&slow->table), row, slow->table.width * sizeof *row);
    }
    return slow;
}

const struct buffer *pipeline_names(struct turn *turn, const struct sheet *operators,
                                    bool (*wanted)(const struct cell *, const char *), const char *type)
{
    struct buffer *names = turn_buffer(turn);
    TURN_FOR (turn, i, sheet_height(operators), return NULL) {
        const struct cell *row = sheet_at(operators, i);
        if (!wanted || wanted(row, type))
            buffer_format(names, "%s%.*s_%" PRId64, names->len ? "/" : "", SPAN_ARGS(cell_span(row[OP_TYPE])),
                          row[OP_ID].integer);
    }
    return names;
}
