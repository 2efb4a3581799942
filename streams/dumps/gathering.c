#include "streams/dumps/gathering.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/heap.h"
#include "proto/csv.h"
#include "proto/dump_name.h"
#include "streams/dumps/reading.h"

enum { ITEMS_PER_TURN = 256, ITEMS_PER_HEADER = 16 };

struct gathering {
    struct listing *listing;
    bool (*stage)(struct gathering *); /* takes one item; false ends the gathering */
    size_t effort;

    size_t roots_begun;
    const struct dump_root *root; /* NULL in the folder of overflow files */
    const char *relative;         /* the folder at hand, within the dump */
    const char *path;
    DIR *folder;
    struct csv csv;
    struct statistic_heading heading;
    struct map long_names; /* from mapping.csv */
    struct map overflows;  /* by task and stream */

    size_t graph;
    node_id node;
    struct heap by_time;
    VECTOR(struct dumped_tensor *) found;
    size_t queued;
};

static bool next_folder(struct gathering *gathering);

static void note_fault(struct gathering *gathering, const char *file, const char *why)
{
    struct listing *listing = gathering->listing;
    if (!listing->faults++)
        error_set(&listing->first_fault, &BAD_VALUE, "%s/%s: %s", gathering->relative, file, why);
}

/* The tensor of that name and slot. NULL past the limit. */
static struct dumped_tensor *tensor_named(struct gathering *gathering, const struct dump_name *name,
                                          size_t slot)
{
    struct listing *listing = gathering->listing;
    if (gathering->found.count == LISTING_MAX_TENSORS) {
        note_fault(gathering, "", "it has too many tensors");
        return NULL;
    }
    struct dumped_node *node = map_get(&listing->nodes, name->node);
    if (!node) {
        node = ARENA_NEW(&listing->arena, struct dumped_node);
        *node = (struct dumped_node){ arena_copy(&listing->arena, name->type),
                                      arena_copy(&listing->arena, name->node) };
        map_insert(&listing->nodes, node->name, NULL)->pointer = node;
    }
    struct dumped_tensor *tensor = (struct dumped_tensor *)listing_find_slot(listing, node, slot);
    if (!tensor) {
        tensor = ARENA_NEW(&listing->arena, struct dumped_tensor);
        *tensor = (struct dumped_tensor){ node, slot, gathering->root, name->time, name->task, name->stream };
        map_insert(&listing->by_slot, slot_key(tensor), NULL)->pointer = tensor;
        VECTOR_PUSH(&gathering->found, tensor);
    }
    return tensor;
}

/* Ordering. */

static bool precedes(void *context, uint32_t a, uint32_t b)
{
    const struct gathering *gathering = context;
    const struct dumped_tensor *first = gathering->found.items[a], *second = gathering->found.items[b];
    if (first->time != second->time)
        return first->time < second->time;
    if (!first->file != !second->file || !first->file) /* rows are found in the order they were written */
        return first->file || (!second->file && a < b);
    int order = span_compare(first->node->name, second->node->name);
    return order ? order < 0 : first->slot < second->slot;
}

static bool put_in_order(struct gathering *gathering)
{
    if (gathering->queued < gathering->found.count) {
        struct dumped_tensor *tensor = gathering->found.items[gathering->queued];
        const int64_t task[] = { tensor->task, tensor->stream };
        tensor->node->has_overflowed |=
            !dumped_node_is_parameter(tensor->node) &&
            map_find(&gathering->overflows, (struct span){ (const char *)task, sizeof task });
        heap_push(&gathering->by_time, (uint32_t)gathering->queued++);
    } else if (gathering->by_time.ids.count) {
        VECTOR_PUSH(&gathering->listing->tensors, gathering->found.items[heap_pop(&gathering->by_time)]);
    }
    return gathering->listing->tensors.count < gathering->found.count;
}

/* Finding the leaves. */

static void link_leaf(struct listing *listing, struct graph_ref ref)
{
    struct dumped_node *node = (struct dumped_node *)listing_find_leaf(listing, ref);
    if (!node)
        return;
    struct leaf_link **place = &node->leaves, *link = ARENA_NEW(&listing->arena, struct leaf_link);
    while (*place && span_compare(node_full_name((*place)->ref.graph, (*place)->ref.node),
                                  node_full_name(ref.graph, ref.node)) <= 0)
        place = &(*place)->next;
    *link = (struct leaf_link){ ref, *place };
    *place = link;
}

static bool link_next_leaf(struct gathering *gathering)
{
    struct listing *listing = gathering->listing;
    if (gathering->graph == listing->rank->graphs.graphs.count || !gathering->found.count) {
        gathering->stage = put_in_order;
        return true;
    }
    struct graph *graph = listing->rank->graphs.graphs.items[gathering->graph];
    const struct dump_root *root =
        gathering->node ? NULL : dump_find_root(listing->rank, dump_root_of(graph));
    bool has_run = gathering->node || (root && iterations_hold(&root->dumped, listing->iteration));
    if (!has_run || ++gathering->node == graph_node_count(graph)) {
        gathering->graph++;
        gathering->node = GRAPH_TOP;
    } else if (node_kind(graph, gathering->node) <= NODE_PARAMETER) {
        link_leaf(listing, (struct graph_ref){ graph, gathering->node });
    }
    return true;
}

/* The tables. */

static bool open_table(struct gathering *gathering, const char *name)
{
    struct listing *listing = gathering->listing;
    struct error err;
    const char *path = dump_path(listing->dump, &listing->arena, &err, "%s/%s", gathering->relative, name);
    if (path && input_open(&gathering->csv.input, path, name, &err))
        return true;
    if (err.kind != &NO_SUCH_PATH)
        note_fault(gathering, name, err.message);
    return false;
}

/* False at its end, when it is closed. */
static bool next_row(struct gathering *gathering)
{
    struct error err;
    bool ok = csv_next(&gathering->csv, &err);
    if (!ok)
        note_fault(gathering, gathering->csv.input.name, err.message);
    if (ok && gathering->csv.cells.count)
        return true;
    csv_close(&gathering->csv);
    gathering->csv = (struct csv){ 0 };
    return false;
}

static bool take_statistic(struct gathering *gathering)
{
    struct csv *csv = &gathering->csv;
    struct statistic_heading heading;
    struct dump_name name;
    struct digest digest;
    struct dumped_tensor *tensor;
    if (!next_row(gathering)) {
        gathering->stage = next_folder;
    } else if (gathering->heading.width &&
               statistic_read_row(&gathering->heading, csv->cells.items, csv->cells.count, &name, &digest)) {
        /* Of an operator that ran several times, a run that went wrong is the one to keep. */
        if (name.is_output && (tensor = tensor_named(gathering, &name, (size_t)name.slot)) &&
            (!tensor->row || digest_is_finite(tensor->row)))
            tensor->row =
                memcpy(ARENA_NEW(&gathering->listing->arena, struct digest), &digest, sizeof digest);
    } else if (statistic_read_heading(&heading, csv->cells.items, csv->cells.count)) {
        gathering->heading = heading;
    } else {
        char why[64];
        snprintf(why, sizeof why, "line %zu is cut short or damaged", csv->line);
        note_fault(gathering, "statistic.csv", why);
    }
    return true;
}

/* The files. */

static void add_file(struct gathering *gathering, const char *file, const struct dump_name *name)
{
    struct listing *listing = gathering->listing;
    bool is_binary = name->kind == DUMP_FILE_BINARY;
    size_t first = (size_t)name->slot, end = first + 1;
    file = arena_copy(&listing->arena, span_of(file)).ptr;
    if (is_binary) {
        end = reading_count_outputs(gathering->path, file);
        gathering->effort += ITEMS_PER_HEADER;
    }
    for (size_t slot = first; slot < end; slot++) {
        struct dumped_tensor *tensor = tensor_named(gathering, name, slot);
        bool is_later = tensor && (name->time > tensor->time || (name->time == tensor->time && !is_binary));
        if (tensor && (!tensor->file || is_later))
            *tensor = (struct dumped_tensor){ tensor->node, slot,         gathering->root, name->time,
                                              name->task,   name->stream, gathering->path, file,
                                              is_binary,    tensor->row };
    }
}

static bool stays_inside(struct gathering *gathering, const struct dirent *entry)
{
    if (entry->d_type == DT_REG || gathering->listing->dump->fence.follow_links)
        return true;
    struct arena scratch = { 0 };
    struct error err;
    bool ok =
        dump_path(gathering->listing->dump, &scratch, &err, "%s/%s", gathering->relative, entry->d_name);
    if (!ok)
        note_fault(gathering, entry->d_name, "it is a link that leads nowhere, or out of the base folder");
    arena_release(&scratch);
    return ok;
}

static bool take_file(struct gathering *gathering)
{
    const struct dirent *entry = readdir(gathering->folder);
    if (!entry) {
        closedir(gathering->folder);
        gathering->folder = NULL;
        gathering->heading.width = 0;
        gathering->stage = gathering->listing->has_rows && open_table(gathering, "statistic.csv")
                               ? take_statistic
                               : next_folder;
        return true;
    }
    const char *long_name = map_get(&gathering->long_names, span_of(entry->d_name));
    struct dump_name name;
    if (!dump_name_parse(span_of(long_name ? long_name : entry->d_name), &name))
        return true;
    if (name.kind == DUMP_FILE_OVERFLOW) {
        const int64_t task[] = { name.task, name.stream };
        map_insert(&gathering->overflows,
                   arena_copy(&gathering->listing->arena, (struct span){ (const char *)task, sizeof task }),
                   NULL);
    } else if (name.is_output && gathering->root && stays_inside(gathering, entry)) {
        add_file(gathering, entry->d_name, &name);
    }
    return true;
}

static bool take_long_name(struct gathering *gathering)
{
    struct arena *arena = &gathering->listing->arena;
    if (!next_row(gathering)) {
        gathering->stage = take_file;
    } else if (gathering->csv.cells.count >= 2) {
        const struct span *cells = gathering->csv.cells.items;
        map_insert(&gathering->long_names, arena_copy(arena, span_trim(cells[0])), NULL)->pointer =
            (char *)arena_copy(arena, span_trim(cells[1])).ptr;
    }
    return true;
}

static void open_folder(struct gathering *gathering, struct span relative, bool is_expected)
{
    struct listing *listing = gathering->listing;
    struct error err;
    gathering->relative = relative.ptr;
    gathering->path = dump_path(listing->dump, &listing->arena, &err, "%s", relative.ptr);
    if (gathering->path && !(gathering->folder = opendir(gathering->path)))
        error_from_errno(&err, "open", "the folder");
    if (gathering->folder)
        gathering->stage = open_table(gathering, "mapping.csv") ? take_long_name : take_file;
    else if (is_expected)
        note_fault(gathering, "", err.message);
}

/* Each root's folder in turn, and then that of the overflow files. */
static bool next_folder(struct gathering *gathering)
{
    struct listing *listing = gathering->listing;
    const struct dump_rank *rank = listing->rank;
    struct arena *arena = &listing->arena;
    size_t index = gathering->roots_begun++;
    const struct dump_root *root = gathering->root =
        index < rank->roots.count ? &rank->roots.items[index] : NULL;
    if (index > rank->roots.count)
        gathering->stage = link_next_leaf;
    else if (!root)
        open_folder(gathering,
                    arena_format(arena, "%s/debug_files/%" PRId64, rank->folder, listing->iteration), false);
    else if (listing->iteration == CONSTANTS_ITERATION)
        open_folder(gathering,
                    arena_format(arena, "%s/%s/%" PRId64 "/constants", rank->folder, listing->dump->net_name,
                                 root->number),
                    false);
    else if (iterations_hold(&root->dumped, listing->iteration))
        open_folder(gathering,
                    arena_format(arena, "%s/%s/%" PRId64 "/%" PRId64, rank->folder, listing->dump->net_name,
                                 root->number, listing->iteration),
                    true);
    return true;
}

struct gathering *gathering_new(struct listing *listing)
{
    struct gathering *gathering = xmalloc(sizeof *gathering);
    *gathering =
        (struct gathering){ listing, next_folder, .by_time = { .precedes = precedes, .context = gathering } };
    return gathering;
}

bool gathering_step(struct gathering *gathering)
{
    for (gathering->effort = 0; gathering->effort < ITEMS_PER_TURN; gathering->effort++)
        if (!gathering->stage(gathering))
            return false;
    return true;
}

void gathering_free(struct gathering *gathering)
{
    if (!gathering)
        return;
    if (gathering->folder)
        closedir(gathering->folder);
    csv_close(&gathering->csv);
    map_free(&gathering->long_names);
    map_free(&gathering->overflows);
    heap_free(&gathering->by_time);
    VECTOR_FREE(&gathering->found);
    free(gathering);
}
