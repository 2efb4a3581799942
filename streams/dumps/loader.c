#include "streams/dumps/loader.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "proto/csv.h"
#include "streams/dumps/recorder_file.h"
#include "streams/graph/builder.h"

enum { ENTRIES_PER_TURN = 512, LINES_PER_TURN = 4096, CELLS_PER_TURN = 8192, MOST_ROOTS = 4096 };

#define BYTES_PER_TURN MIB
#define LARGEST_GRAPH (2 * GIB)

struct dump_loader {
    struct dump *dump;
    size_t max_nodes;
    struct dump_rank *rank;
    void (*stage)(struct dump_loader *); /* NULL at the end */
    bool is_too_large;

    DIR *folder;
    size_t root; /* whose history or folders are being read */
    struct csv table;

    char graph_file[NAME_MAX + 1];
    int fd;
    uint64_t size;
    struct blob *bytes;
    struct graph_builder *builder;
    VECTOR(struct graph *) built;
    size_t nodes;
};

static void close_folder(struct dump_loader *loader)
{
    if (loader->folder)
        closedir(loader->folder);
    loader->folder = NULL;
}

/* NULL at the end, when the folder is closed. */
static const char *next_entry(struct dump_loader *loader)
{
    const struct dirent *entry = loader->folder ? readdir(loader->folder) : NULL;
    if (!entry)
        close_folder(loader);
    return entry ? entry->d_name : NULL;
}

static bool to_count(struct span text, int64_t *number)
{
    return span_to_int(text, number) && *number >= 0 && *number < INT32_MAX;
}

static void begin_rank(struct dump_loader *loader);
static void find_graph_file(struct dump_loader *loader);
static void find_roots(struct dump_loader *loader);
static void begin_root(struct dump_loader *loader);

/* Graphs. */

static void close_graph_file(struct dump_loader *loader)
{
    if (loader->fd >= 0)
        close(loader->fd);
    blob_release(loader->bytes);
    loader->fd = -1;
    loader->bytes = NULL;
    loader->stage = find_graph_file;
}

static void skip_graph(struct dump_loader *loader, const struct error *err)
{
    if (!loader->dump->unreadable_graphs++)
        error_set(&loader->dump->first_graph_fault, err->kind, "%s/graphs/%s: %s", loader->rank->folder,
                  loader->graph_file, err->message);
    close_graph_file(loader);
}

static void keep_graph(struct dump_loader *loader, struct graph *graph)
{
    VECTOR_PUSH(&loader->built, graph);
    loader->nodes += graph_source_count(graph);
    loader->is_too_large = loader->nodes > loader->max_nodes;
    close_graph_file(loader);
}

static void build_graph(struct dump_loader *loader)
{
    if (graph_builder_step(loader->builder) == AGAIN)
        return;
    struct error err;
    struct graph *graph = graph_builder_finish(loader->builder, &err);
    loader->builder = NULL;
    if (graph)
        keep_graph(loader, graph);
    else if (!(loader->is_too_large = err.kind == &OVER_LIMIT))
        skip_graph(loader, &err);
    else
        log_warning("the dump %s is not opened: %s", loader->dump->folder, err.message);
}

/* Ranks mostly run the same graphs, which are then held once. */
static struct graph *find_twin(const struct dump_loader *loader, struct span proto)
{
    if (loader->rank > loader->dump->ranks.items)
        VECTOR_FOREACH (graph, &loader->rank[-1].graphs.graphs)
            if (span_equal(graph_proto(*graph), proto))
                return *graph;
    return NULL;
}

static void read_graph_file(struct dump_loader *loader)
{
    struct blob *bytes = loader->bytes;
    struct error err;
    struct span proto;
    struct graph *twin;
    ssize_t count = file_read_at(loader->fd, bytes->data + bytes->len,
                                 MIN(BYTES_PER_TURN, loader->size - bytes->len), bytes->len);
    if (count > 0 && (bytes->len += (size_t)count) < loader->size)
        return;
    if (bytes->len < loader->size || !graph_proto_of_model(blob_span(bytes), &proto)) {
        error_set(&err, &BAD_VALUE, "it is damaged, or holds no graph");
        skip_graph(loader, &err);
    } else if ((twin = find_twin(loader, proto))) {
        keep_graph(loader, graph_pin(twin));
    } else {
        loader->builder =
            graph_builder_new(bytes, proto, (struct graph_options){ .max_nodes = loader->max_nodes });
        loader->stage = build_graph;
    }
}

static bool open_graph_file(struct dump_loader *loader, struct error *err)
{
    struct arena scratch = { 0 };
    const char *path =
        dump_path(loader->dump, &scratch, err, "%s/graphs/%s", loader->rank->folder, loader->graph_file);
    loader->fd = path ? file_open(path, &loader->size, err) : -1;
    arena_release(&scratch);
    loader->bytes = blob_new();
    return loader->fd >= 0 &&
           ((loader->size <= LARGEST_GRAPH && blob_reserve(loader->bytes, loader->size + 1)) ||
            error_set(err, &OVER_LIMIT, "it is too large"));
}

static void find_graph_file(struct dump_loader *loader)
{
    const char *name = next_entry(loader);
    struct error err;
    if (!name) {
        graph_set_add(&loader->rank->graphs, loader->built.items, loader->built.count);
        loader->built.count = 0;
        loader->folder =
            dump_open_folder(loader->dump, "%s/%s", loader->rank->folder, loader->dump->net_name);
        loader->stage = find_roots;
    } else if (span_starts_with(span_of(name), SPAN("ms_output_trace_code_graph_")) &&
               span_ends_with(span_of(name), SPAN(".pb"))) {
        snprintf(loader->graph_file, sizeof loader->graph_file, "%s", name);
        if (open_graph_file(loader, &err))
            loader->stage = read_graph_file;
        else
            skip_graph(loader, &err);
    }
}

/* Roots, with their histories and folders. */

static void add_root(struct dump_rank *rank, int64_t number)
{
    if (dump_find_root(rank, number) || rank->roots.count == MOST_ROOTS)
        return;
    struct dump_root *place = VECTOR_ADD(&rank->roots);
    for (; place > rank->roots.items && place[-1].number > number; place--)
        place[0] = place[-1];
    *place = (struct dump_root){ number };
}

static void find_roots(struct dump_loader *loader)
{
    const char *name = next_entry(loader);
    int64_t number;
    if (name && to_count(span_of(name), &number))
        add_root(loader->rank, number);
    if (name)
        return;
    VECTOR_FOREACH (graph, &loader->rank->graphs.graphs)
        add_root(loader->rank, dump_root_of(*graph));
    loader->root = 0;
    loader->stage = begin_root;
}

static int by_value(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void sort(iterations *list)
{
    for (size_t i = 1; i < list->count; i++) {
        if (list->items[i - 1] > list->items[i]) {
            qsort(list->items, list->count, sizeof *list->items, by_value);
            return;
        }
    }
}

static void find_iterations(struct dump_loader *loader)
{
    struct dump_root *root = &loader->rank->roots.items[loader->root];
    for (size_t i = 0; i < ENTRIES_PER_TURN; i++) {
        const char *name = next_entry(loader);
        int64_t iteration;
        if (!name) {
            sort(&root->dumped);
            loader->root++;
            loader->stage = begin_root;
            return;
        }
        if (to_count(span_of(name), &iteration))
            VECTOR_PUSH(&root->dumped, iteration);
    }
}

static void end_history(struct dump_loader *loader, struct dump_root *root)
{
    csv_close(&loader->table);
    sort(&root->history);
    loader->folder = dump_open_folder(loader->dump, "%s/%s/%" PRId64, loader->rank->folder,
                                      loader->dump->net_name, root->number);
    loader->stage = find_iterations;
}

static void read_history(struct dump_loader *loader)
{
    struct dump_root *root = &loader->rank->roots.items[loader->root];
    struct error ignored;
    int64_t iteration;
    for (size_t i = 0; i < LINES_PER_TURN; i++) {
        if (!csv_next(&loader->table, &ignored) || !loader->table.cells.count) {
            end_history(loader, root);
            return;
        }
        if (to_count(span_trim(loader->table.cells.items[0]), &iteration))
            VECTOR_PUSH(&root->history, iteration);
    }
}

static bool has_graph_of(const struct dump_rank *rank, const struct dump_root *root)
{
    return VECTOR_ANY(graph, &rank->graphs.graphs, dump_root_of(*graph) == root->number);
}

/* Data sinking leaves one folder after the last run, which does not count. */
static bool history_covers_folders(const struct dump_root *root)
{
    VECTOR_FOREACH (iteration, &root->dumped)
        if (!dump_has_iteration(&root->history, *iteration) &&
            !(iteration == VECTOR_LAST(&root->dumped) && dump_has_iteration(&root->history, *iteration - 1)))
            return false;
    return true;
}

static void end_rank(struct dump_loader *loader)
{
    struct dump *dump = loader->dump;
    struct dump_rank *rank = loader->rank;
    rank->has_history = true;
    VECTOR_FOREACH (root, &rank->roots)
        rank->has_history &= history_covers_folders(root);
    VECTOR_FOREACH (root, &rank->roots) {
        const iterations *runs = rank->has_history ? &root->history : &root->dumped;
        if (runs->count)
            rank->total_steps = MAX(rank->total_steps, *VECTOR_LAST(runs) + 1);
    }
    dump->total_steps = MAX(dump->total_steps, rank->total_steps);
    loader->stage = ++loader->rank < dump->ranks.items + dump->ranks.count ? begin_rank : NULL;
}

static void begin_root(struct dump_loader *loader)
{
    struct dump_rank *rank = loader->rank;
    if (loader->root == rank->roots.count) {
        end_rank(loader);
        return;
    }
    struct dump_root *root = &rank->roots.items[loader->root];
    struct arena scratch = { 0 };
    struct error ignored;
    const char *path = dump_path(loader->dump, &scratch, &ignored,
                                 "%s/execution_order/ms_global_execution_order_graph_%" PRId64 ".csv",
                                 rank->folder, root->number);
    if (path && has_graph_of(rank, root) && input_open(&loader->table.input, path, "a run history", &ignored))
        loader->stage = read_history;
    else
        end_history(loader, root);
    arena_release(&scratch);
}

/* The flight recorder, of which a fault costs only the rest. */

static void read_recorder_file(struct dump_loader *loader)
{
    struct csv *table = &loader->table;
    struct error err;
    bool ok;
    for (size_t cells = 0; (ok = csv_next(table, &err)) && table->cells.count &&
                           (ok = recorder_file_add_row(&loader->rank->recorder, table, &err));)
        if ((cells += table->cells.count) >= CELLS_PER_TURN)
            return;
    if (!ok)
        log_warning("the rest of recorder.csv in %s/%s is left out: %s", loader->dump->folder,
                    loader->rank->folder, err.message);
    csv_close(&loader->table);
    loader->stage = find_graph_file;
}

static void begin_rank(struct dump_loader *loader)
{
    struct dump_rank *rank = loader->rank;
    struct arena scratch = { 0 };
    struct error ignored;
    const char *path =
        dump_path(loader->dump, &scratch, &ignored, "%s/.dump_metadata/recorder.csv", rank->folder);
    rank->recorder.budget = recorder_budget(loader->dump->ranks.count);
    loader->nodes = 0;
    loader->folder = dump_open_folder(loader->dump, "%s/graphs", rank->folder);
    loader->stage = path && input_open(&loader->table.input, path, "recorder.csv", &ignored)
                        ? read_recorder_file
                        : find_graph_file;
    arena_release(&scratch);
}

struct dump_loader *dump_loader_new(struct dump *dump, size_t max_nodes)
{
    struct dump_loader *loader = xmalloc(sizeof *loader);
    *loader = (struct dump_loader){ dump, max_nodes, dump->ranks.items, begin_rank, .fd = -1 };
    return loader;
}

enum outcome dump_loader_step(struct dump_loader *loader)
{
    loader->stage(loader);
    return loader->is_too_large ? FAILED : loader->stage ? AGAIN : DONE;
}

void dump_loader_free(struct dump_loader *loader)
{
    if (!loader)
        return;
    close_folder(loader);
    close_graph_file(loader);
    csv_close(&loader->table);
    graph_builder_free(loader->builder);
    VECTOR_RELEASE(&loader->built, graph_release);
    free(loader);
}
