#include "streams/dumps/listing_reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/heap.h"
#include "proto/csv.h"
#include "proto/dump_name.h"
#include "streams/dumps/reading.h"

enum { ITEMS_PER_TURN = 256, ITEMS_PER_HEADER = 16 };

struct listing_reader {
    struct listing *listing;
    bool (*stage)(struct listing_reader *); /* takes one item; false ends the reader */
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

static bool next_folder(struct listing_reader *reader);

static void note_fault(struct listing_reader *reader, const char *file, const char *why)
{
    struct listing *listing = reader->listing;
    if (!listing->faults++)
        error_set(&listing->first_fault, &BAD_VALUE, "%s/%s: %s", reader->relative, file, why);
}

/* The tensor of that name and slot. NULL past the limit. */
static struct dumped_tensor *tensor_named(struct listing_reader *reader, const struct dump_name *name,
                                          size_t slot)
{
    struct listing *listing = reader->listing;
    if (reader->found.count == LISTING_MAX_TENSORS) {
        note_fault(reader, "", "it has too many tensors");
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
        *tensor = (struct dumped_tensor){ node, slot, reader->root, name->time, name->task, name->stream };
        map_insert(&listing->by_slot, listing_reader_key(tensor), NULL)->pointer = tensor;
        VECTOR_PUSH(&reader->found, tensor);
    }
    return tensor;
}

/* Ordering. */

static bool precedes(void *context, uint32_t a, uint32_t b)
{
    const struct listing_reader *reader = context;
    const struct dumped_tensor *first = reader->found.items[a], *second = reader->found.items[b];
    if (first->time != second->time)
        return first->time < second->time;
    if (!first->file != !second->file || !first->file) /* rows are found in the order they were written */
        return first->file || (!second->file && a < b);
    int order = span_compare(first->node->name, second->node->name);
    return order ? order < 0 : first->slot < second->slot;
}

static bool put_in_order(struct listing_reader *reader)
{
    if (reader->queued < reader->found.count) {
        struct dumped_tensor *tensor = reader->found.items[reader->queued];
        const int64_t task[] = { tensor->task, tensor->stream };
        tensor->node->has_overflowed |=
            !listing_is_parameter(tensor->node) &&
            map_find(&reader->overflows, (struct span){ (const char *)task, sizeof task });
        heap_push(&reader->by_time, (uint32_t)reader->queued++);
    } else if (reader->by_time.ids.count) {
        VECTOR_PUSH(&reader->listing->tensors, reader->found.items[heap_pop(&reader->by_time)]);
    }
    return reader->listing->tensors.count < reader->found.count;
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

static bool link_next_leaf(struct listing_reader *reader)
{
    struct listing *listing = reader->listing;
    if (reader->graph == listing->rank->graphs.graphs.count || !reader->found.count) {
        reader->stage = put_in_order;
        return true;
    }
    struct graph *graph = listing->rank->graphs.graphs.items[reader->graph];
    const struct dump_root *root = reader->node ? NULL : dump_find_root(listing->rank, dump_root_of(graph));
    bool has_run = reader->node || (root && dump_has_iteration(&root->dumped, listing->iteration));
    if (!has_run || ++reader->node == graph_node_count(graph)) {
        reader->graph++;
        reader->node = GRAPH_TOP;
    } else if (node_kind(graph, reader->node) <= NODE_PARAMETER) {
        link_leaf(listing, (struct graph_ref){ graph, reader->node });
    }
    return true;
}

/* The tables. */

static bool open_table(struct listing_reader *reader, const char *name)
{
    struct listing *listing = reader->listing;
    struct error err;
    const char *path = dump_path(listing->dump, &listing->arena, &err, "%s/%s", reader->relative, name);
    if (path && input_open(&reader->csv.input, path, name, &err))
        return true;
    if (err.kind != &NO_SUCH_PATH)
        note_fault(reader, name, err.message);
    return false;
}

/* False at its end, when it is closed. */
static bool next_row(struct listing_reader *reader)
{
    struct error err;
    bool ok = csv_next(&reader->csv, &err);
    if (!ok)
        note_fault(reader, reader->csv.input.name, err.message);
    if (ok && reader->csv.cells.count)
        return true;
    csv_close(&reader->csv);
    return false;
}

static bool take_statistic(struct listing_reader *reader)
{
    struct csv *csv = &reader->csv;
    struct statistic_heading heading;
    struct dump_name name;
    struct digest digest;
    struct dumped_tensor *tensor;
    if (!next_row(reader)) {
        reader->stage = next_folder;
    } else if (reader->heading.width &&
               digest_read_row(&reader->heading, csv->cells.items, csv->cells.count, &name, &digest)) {
        /* Of an operator that ran several times, a run that went wrong is the one to keep. */
        if (name.is_output && (tensor = tensor_named(reader, &name, (size_t)name.slot)) &&
            (!tensor->row || digest_is_finite(tensor->row)))
            tensor->row = memcpy(ARENA_NEW(&reader->listing->arena, struct digest), &digest, sizeof digest);
    } else if (digest_read_heading(&heading, csv->cells.items, csv->cells.count)) {
        reader->heading = heading;
    } else {
        char why[64];
        snprintf(why, sizeof why, "line %zu is cut short or damaged", csv->line);
        note_fault(reader, "statistic.csv", why);
    }
    return true;
}

/* The files. */

static void add_file(struct listing_reader *reader, const char *file, const struct dump_name *name)
{
    struct listing *listing = reader->listing;
    bool is_binary = name->kind == DUMP_FILE_BINARY;
    size_t first = (size_t)name->slot, end = first + 1;
    file = arena_copy(&listing->arena, span_of(file)).ptr;
    if (is_binary) {
        end = reading_count_outputs(reader->path, file);
        reader->effort += ITEMS_PER_HEADER;
    }
    for (size_t slot = first; slot < end; slot++) {
        struct dumped_tensor *tensor = tensor_named(reader, name, slot);
        bool is_later = tensor && (name->time > tensor->time || (name->time == tensor->time && !is_binary));
        if (tensor && (!tensor->file || is_later))
            *tensor =
                (struct dumped_tensor){ tensor->node, slot,         reader->root, name->time, name->task,
                                        name->stream, reader->path, file,         is_binary,  tensor->row };
    }
}

static bool stays_inside(struct listing_reader *reader, const struct dirent *entry)
{
    if (entry->d_type == DT_REG || reader->listing->dump->fence.follow_links)
        return true;
    struct arena scratch = { 0 };
    struct error err;
    bool ok = dump_path(reader->listing->dump, &scratch, &err, "%s/%s", reader->relative, entry->d_name);
    if (!ok)
        note_fault(reader, entry->d_name, "it is a link that leads nowhere, or out of the base folder");
    arena_release(&scratch);
    return ok;
}

static bool take_file(struct listing_reader *reader)
{
    const struct dirent *entry = readdir(reader->folder);
    if (!entry) {
        closedir(reader->folder);
        reader->folder = NULL;
        reader->heading.width = 0;
        reader->stage =
            reader->listing->has_rows && open_table(reader, "statistic.csv") ? take_statistic : next_folder;
        return true;
    }
    const char *long_name = map_get(&reader->long_names, span_of(entry->d_name));
    struct dump_name name;
    if (!dump_name_parse(span_of(long_name ? long_name : entry->d_name), &name))
        return true;
    if (name.kind == DUMP_FILE_OVERFLOW) {
        const int64_t task[] = { name.task, name.stream };
        map_insert(&reader->overflows,
                   arena_copy(&reader->listing->arena, (struct span){ (const char *)task, sizeof task }),
                   NULL);
    } else if (name.is_output && reader->root && stays_inside(reader, entry)) {
        add_file(reader, entry->d_name, &name);
    }
    return true;
}

static bool take_long_name(struct listing_reader *reader)
{
    struct arena *arena = &reader->listing->arena;
    if (!next_row(reader)) {
        reader->stage = take_file;
    } else if (reader->csv.cells.count >= 2) {
        const struct span *cells = reader->csv.cells.items;
        map_insert(&reader->long_names, arena_copy(arena, span_trim(cells[0])), NULL)->pointer =
            (char *)arena_copy(arena, span_trim(cells[1])).ptr;
    }
    return true;
}

static void open_folder(struct listing_reader *reader, struct span relative, bool is_expected)
{
    struct listing *listing = reader->listing;
    struct error err;
    reader->relative = relative.ptr;
    reader->path = dump_path(listing->dump, &listing->arena, &err, "%s", relative.ptr);
    if (reader->path && !(reader->folder = opendir(reader->path)))
        error_from_errno(&err, "open", "the folder");
    if (reader->folder)
        reader->stage = open_table(reader, "mapping.csv") ? take_long_name : take_file;
    else if (is_expected)
        note_fault(reader, "", err.message);
}

/* Each root's folder in turn, and then that of the overflow files. */
static bool next_folder(struct listing_reader *reader)
{
    struct listing *listing = reader->listing;
    const struct dump_rank *rank = listing->rank;
    struct arena *arena = &listing->arena;
    size_t index = reader->roots_begun++;
    const struct dump_root *root = reader->root =
        index < rank->roots.count ? &rank->roots.items[index] : NULL;
    if (index > rank->roots.count)
        reader->stage = link_next_leaf;
    else if (!root)
        open_folder(reader, arena_format(arena, "%s/debug_files/%" PRId64, rank->folder, listing->iteration),
                    false);
    else if (listing->iteration == CONSTANTS_ITERATION)
        open_folder(reader,
                    arena_format(arena, "%s/%s/%" PRId64 "/constants", rank->folder, listing->dump->net_name,
                                 root->number),
                    false);
    else if (dump_has_iteration(&root->dumped, listing->iteration))
        open_folder(reader,
                    arena_format(arena, "%s/%s/%" PRId64 "/%" PRId64, rank->folder, listing->dump->net_name,
                                 root->number, listing->iteration),
                    true);
    return true;
}

struct listing_reader *listing_reader_new(struct listing *listing)
{
    struct listing_reader *reader = xmalloc(sizeof *reader);
    *reader = (struct listing_reader){ listing, next_folder,
                                       .by_time = { .precedes = precedes, .context = reader } };
    return reader;
}

enum outcome listing_reader_step(struct listing_reader *reader)
{
    for (reader->effort = 0; reader->effort < ITEMS_PER_TURN; reader->effort++)
        if (!reader->stage(reader))
            return DONE;
    return AGAIN;
}

void listing_reader_free(struct listing_reader *reader)
{
    if (!reader)
        return;
    if (reader->folder)
        closedir(reader->folder);
    csv_close(&reader->csv);
    map_free(&reader->long_names);
    map_free(&reader->overflows);
    heap_free(&reader->by_time);
    VECTOR_FREE(&reader->found);
    free(reader);
}
