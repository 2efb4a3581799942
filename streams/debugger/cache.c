#include "streams/debugger/cache.h"

#include "proto/graph_value.h"

void cache_init_budget(struct tensor_budget *budget, size_t limit)
{
    *budget = (struct tensor_budget){ .limit = limit };
    TAILQ_INIT(&budget->holders);
}

static void drop_values(struct tensor_budget *budget, struct tensor_entry *entry)
{
    if (entry->values && !entry->is_from_graph) {
        budget->used -= entry->values->data->len;
        TAILQ_REMOVE(&budget->holders, entry, by_age);
    }
    tensor_release(entry->values);
    entry->values = NULL;
}

static void make_room(struct tensor_budget *budget, size_t bytes)
{
    while (budget->used + bytes > budget->limit && !TAILQ_EMPTY(&budget->holders)) {
        struct tensor_entry *oldest = TAILQ_FIRST(&budget->holders);
        drop_values(budget, oldest);
        oldest->status = TENSOR_UNCACHED;
        oldest->asked &= ~(1u << LEVEL_VALUES);
    }
}

bool cache_reserve(struct tensor_budget *budget, size_t bytes)
{
    if (bytes > budget->limit - budget->arriving)
        return false;
    make_room(budget, bytes);
    budget->used += bytes;
    budget->arriving += bytes;
    return true;
}

void cache_unreserve(struct tensor_budget *budget, size_t bytes)
{
    budget->used -= bytes;
    budget->arriving -= bytes;
}

static struct span own_value(struct graph_ref ref)
{
    return node_kind(ref.graph, ref.node) == NODE_CONSTANT ? node_value(ref.graph, ref.node)
                                                           : (struct span){ 0 };
}

/* Finds the entry, and adds it if `create`. A constant's own value belongs to its graph, at every step. */
static struct tensor_entry *lookup(struct tensor_cache *cache, struct tensor_key key, bool from_graph,
                                   bool create)
{
    const struct graph *graph = key.ref.graph;
    int64_t step = from_graph ? 0 : cache->step - key.is_previous;
    const int64_t numbers[] = { from_graph, step, (int64_t)key.slot };
    struct buffer text = { 0 };
    buffer_add(&text, (struct span){ (const char *)numbers, sizeof numbers });
    buffer_add(&text, from_graph ? graph_name(graph) : SPAN(""));
    buffer_add(&text, node_full_name(graph, key.ref.node));

    struct tensor_entry *entry = map_get(&cache->entries, buffer_span(&text));
    if (!entry && create) {
        entry = xmalloc(sizeof *entry + text.len);
        *entry = (struct tensor_entry){
            .step = step,
            .is_from_graph = from_graph,
            .is_parameter = node_kind(graph, key.ref.node) == NODE_PARAMETER,
            .key = { memcpy(entry + 1, text.data, text.len), text.len },
        };
        map_insert(&cache->entries, entry->key, NULL)->pointer = entry;
    }
    buffer_free(&text);
    return entry;
}

static void describe_as(struct tensor_entry *entry, const struct tensor *values)
{
    entry->type = values->type;
    entry->shape = values->shape;
    entry->bytes = values->data->len;
    entry->stats = values->stats;
    entry->has_stats = true;
}

static struct tensor *tensor_of_value(const struct graph_value *value)
{
    struct error ignored;
    return tensor_new(value->element_type, &value->type.shape, blob_copy(value->content), NULL, &ignored);
}

/* NULL if the graph has no usable value for it. */
static struct tensor_entry *read_constant(struct tensor_cache *cache, struct tensor_key key)
{
    struct arena scratch = { 0 };
    struct graph_value value = graph_value_read(own_value(key.ref), &scratch);
    struct tensor *values =
        value.kind == VALUE_TENSOR || value.kind == VALUE_NUMBER ? tensor_of_value(&value) : NULL;
    struct tensor_entry *entry = values || value.kind == VALUE_OTHER ? lookup(cache, key, true, true) : NULL;
    if (entry) {
        entry->status = TENSOR_CACHED;
        entry->is_no_tensor = value.kind != VALUE_TENSOR;
        entry->values = values;
        if (values) {
            describe_as(entry, values);
        } else {
            entry->type = value.type.dtype;
            entry->bytes = value.content.len;
            entry->stats = (struct stats){ .type = value.element_type };
            entry->has_stats = value.element_type != DT_UNDEFINED;
            if (entry->has_stats)
                stats_add(&entry->stats, value.content.ptr,
                          value.content.len / datatype_size(value.element_type));
        }
    }
    arena_release(&scratch);
    return entry;
}

const struct tensor_entry *cache_find(struct tensor_cache *cache, struct tensor_key key)
{
    struct tensor_entry *entry = NULL;
    if (own_value(key.ref).ptr && key.slot == 0 && !(entry = lookup(cache, key, true, false)))
        entry = read_constant(cache, key);
    return entry ? entry : lookup(cache, key, false, false);
}

/* What a client can see of an entry, for telling whether it has changed. */
static unsigned look_of(const struct tensor_entry *entry)
{
    return entry ? 1 | entry->has_stats << 1 | entry->status << 2 | entry->type << 4 : 0;
}

static bool is_too_large(const struct tensor_cache *cache, uint64_t bytes)
{
    return bytes >= TENSOR_OVERSIZE_BYTES || bytes > cache->budget->limit;
}

bool cache_put_description(struct tensor_cache *cache, struct tensor_key key, enum datatype type,
                           const struct shape *shape, uint64_t bytes, const struct stats *stats)
{
    unsigned before = look_of(lookup(cache, key, false, false));
    struct tensor_entry *entry = lookup(cache, key, false, true);
    if (entry->status == TENSOR_CACHED)
        return false;
    entry->status = !bytes ? TENSOR_EMPTY : is_too_large(cache, bytes) ? TENSOR_OVERSIZE : TENSOR_UNCACHED;
    entry->type = type;
    entry->shape = *shape;
    entry->bytes = bytes;
    entry->was_refused = false;
    entry->has_stats = bytes && (stats || entry->has_stats);
    if (stats)
        entry->stats = *stats;
    return look_of(entry) != before;
}

bool cache_put_values(struct tensor_cache *cache, struct tensor_key key, struct tensor *values)
{
    size_t bytes = values->data->len;
    if (!bytes || is_too_large(cache, bytes))
        return cache_put_description(cache, key, values->type, &values->shape, bytes, &values->stats);
    unsigned before = look_of(lookup(cache, key, false, false));
    struct tensor_entry *entry = lookup(cache, key, false, true);
    drop_values(cache->budget, entry);
    make_room(cache->budget, bytes);
    cache->budget->used += bytes;
    TAILQ_INSERT_TAIL(&cache->budget->holders, entry, by_age);
    describe_as(entry, values);
    entry->values = tensor_pin(values);
    entry->status = TENSOR_CACHED;
    entry->was_refused = false;
    return look_of(entry) != before;
}

bool cache_put_missing(struct tensor_cache *cache, struct tensor_key key, bool was_refused)
{
    unsigned before = look_of(lookup(cache, key, false, false));
    struct tensor_entry *entry = lookup(cache, key, false, true);
    if (entry->status != TENSOR_CACHED) {
        entry->status = TENSOR_EMPTY;
        entry->has_stats = false;
        entry->was_refused = was_refused;
    }
    return look_of(entry) != before;
}

void cache_mark_asked(struct tensor_cache *cache, struct tensor_key key, enum view_level level)
{
    lookup(cache, key, false, true)->asked |= 1u << level;
}

static void free_entry(struct tensor_cache *cache, struct tensor_entry *entry)
{
    drop_values(cache->budget, entry);
    free(entry);
}

static bool outlives_move(void *pointer, void *subject)
{
    struct tensor_entry *entry = pointer;
    struct tensor_cache *cache = subject;
    if (entry->is_parameter || entry->is_from_graph || entry->step < cache->step - 1 ||
        entry->step > cache->step) {
        free_entry(cache, entry);
        return false;
    }
    entry->asked = 0; /* a job that went on to another node may have it now */
    return true;
}

void cache_move_to(struct tensor_cache *cache, int64_t step)
{
    cache->step = step;
    map_retain(&cache->entries, outlives_move, cache);
}

void cache_clear(struct tensor_cache *cache)
{
    MAP_FOREACH (slot, &cache->entries)
        free_entry(cache, slot->pointer);
    map_free(&cache->entries);
}
