#include "streams/dumps/viewer.h"

#include "streams/debugger/views.h"

static void drop_values(struct viewer *viewer)
{
    if (viewer->reserved)
        cache_unreserve(viewer->rank->cache.budget, viewer->reserved);
    blob_release(viewer->values);
    viewer->values = NULL;
    viewer->reserved = 0;
}

static void end_tensor(struct viewer *viewer)
{
    drop_values(viewer);
    reading_close(&viewer->reading);
    viewer->next++;
}

static void describe(struct viewer *viewer, struct tensor_key key, const struct stats *stats)
{
    const struct npy_header *layout = &viewer->reading.layout;
    views_answer_description(viewer->rank, key, layout->type, &layout->shape, layout->data_bytes, stats);
    end_tensor(viewer);
}

static bool make_room(struct viewer *viewer, uint64_t bytes)
{
    if (!cache_reserve(viewer->rank->cache.budget, bytes))
        return false;
    viewer->reserved = bytes;
    viewer->values = blob_new();
    return blob_reserve(viewer->values, bytes);
}

static void begin_tensor(struct viewer *viewer, struct tensor_key key, enum view_level level)
{
    bool is_constant = node_kind(key.ref.graph, key.ref.node) == NODE_CONSTANT;
    int64_t iteration =
        is_constant ? CONSTANTS_ITERATION : MAX(viewer->step - 1 - key.is_previous, NO_ITERATION);
    if (listing_cache_take(viewer->listings, viewer->files, iteration, &viewer->listing) == AGAIN)
        return;
    const struct dump_root *root = dump_find_root(viewer->files, dump_root_of(key.ref.graph));
    const struct dumped_tensor *tensor =
        listing_find_slot(viewer->listing, listing_find_leaf(viewer->listing, key.ref), key.slot);
    bool has_run = is_constant || (root && dump_has_iteration(&root->dumped, iteration));
    struct error ignored;
    if (!has_run || !reading_open(&viewer->reading, tensor, &ignored) || !viewer->reading.left) {
        views_answer_missing(viewer->rank, key, false);
        end_tensor(viewer);
        return;
    }
    bool is_download = viewer->rank->view->origin.ptr && !viewer->rank->view->origin.len;
    uint64_t bytes = viewer->reading.layout.data_bytes;
    viewer->stats = (struct stats){ .type = viewer->reading.layout.type };
    if (is_download && !tensor->is_binary) {
        char *path = xformat("%s/%s", tensor->folder, tensor->file);
        viewer->session->host->subscriber.values_came(viewer->session, viewer->rank, key, NULL, path);
        free(path);
        level = LEVEL_BASE;
    }
    bool keeps_values =
        level == LEVEL_VALUES && (bytes < TENSOR_OVERSIZE_BYTES || (is_download && tensor->is_binary));
    if (level == LEVEL_BASE)
        describe(viewer, key, NULL);
    else if (keeps_values && !make_room(viewer, bytes))
        drop_values(viewer);
}

static void hand_over(struct viewer *viewer, struct tensor_key key)
{
    struct error ignored;
    const struct npy_header *layout = &viewer->reading.layout;
    struct tensor *values =
        tensor_new(layout->type, &layout->shape, blob_pin(viewer->values), &viewer->stats, &ignored);
    end_tensor(viewer); /* the cache charges it from here on */
    views_answer_values(viewer->session, viewer->rank, key, values);
    tensor_release(values);
}

static void read_more(struct viewer *viewer, struct tensor_key key)
{
    struct blob *values = viewer->values;
    struct error ignored;
    for (int piece = 0; piece < READING_PIECES_PER_TURN && viewer->reading.left; piece++) {
        size_t count = reading_piece_count(&viewer->reading, NULL);
        void *into = values ? values->data + values->len : reading_scratch(0);
        if (!reading_take(&viewer->reading, into, count, &ignored)) {
            views_answer_missing(viewer->rank, key, false);
            end_tensor(viewer);
            return;
        }
        stats_add(&viewer->stats, into, count);
        if (values)
            values->len += count * datatype_size(viewer->stats.type);
    }
    if (viewer->reading.left)
        return;
    if (values)
        hand_over(viewer, key);
    else
        describe(viewer, key, &viewer->stats);
}

enum outcome viewer_step(struct viewer *viewer)
{
    const struct command *view = viewer->rank->view;
    if (viewer->step != viewer->rank->step) {
        end_tensor(viewer);
        viewer->step = viewer->rank->step;
        viewer->next = 0;
    }
    if (viewer->reading.is_open)
        read_more(viewer, view->keys[viewer->next]);
    else
        begin_tensor(viewer, view->keys[viewer->next], view->level);
    return viewer->next < view->key_count ? AGAIN : DONE;
}

void viewer_free(struct viewer *viewer)
{
    end_tensor(viewer);
    listing_release(viewer->listing);
    *viewer = (struct viewer){ 0 };
}
