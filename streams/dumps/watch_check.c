#include "streams/dumps/watch_check.h"

#include <math.h>

enum { SKIPPED_PER_TURN = 1024 };

static bool covers(const struct command *set, struct graph_ref leaf)
{
    for (size_t i = 0; i < set->graph_count; i++)
        if (set->leaves[i]->graph == leaf.graph)
            return leaf_set_has(set->leaves[i], leaf.node);
    return false;
}

static bool applies(const struct command *set, const struct dumped_node *node)
{
    /* A dump holds no values from before the first update. */
    if (set->spec->entry->kind == CONDITION_INITIALIZATION)
        return false;
    const struct leaf_link *leaf = node->leaves;
    while (leaf && !covers(set, leaf->ref))
        leaf = leaf->next;
    return leaf;
}

static bool any_kind(const struct watch_check *watch, bool (*test)(enum condition_kind))
{
    return VECTOR_ANY(set, &watch->applied, test((*set)->spec->entry->kind));
}

static bool needs_values(enum condition_kind kind)
{
    return kind != CONDITION_OPERATOR_OVERFLOW;
}

static void end_tensor(struct watch_check *watch)
{
    check_free(watch->check);
    watch->check = NULL;
    reading_close(&watch->current);
    reading_close(&watch->previous);
    watch->applied.count = 0;
    watch->next++;
}

static enum check_past open_previous(struct watch_check *watch, const struct dumped_tensor *tensor)
{
    struct error ignored;
    if (!reading_open(&watch->previous, listing_find_like(watch->previous_listing, tensor), &ignored) ||
        !watch->previous.left)
        return tensor->root->history.count ? PAST_MISSING : PAST_NO_HISTORY;
    return watch->previous.left == watch->current.left ? PAST_PRESENT : PAST_OTHER_SIZE;
}

static void begin_tensor(struct watch_check *watch, const struct dumped_tensor *tensor)
{
    struct error ignored;
    bool needs_previous = any_kind(watch, condition_needs_previous);
    if (needs_previous &&
        listing_cache_take(watch->listings, watch->rank, dump_previous_run(tensor->root, watch->iteration),
                           &watch->previous_listing) == AGAIN)
        return;
    if (!reading_open(&watch->current, tensor, &ignored) || !watch->current.left) {
        end_tensor(watch);
        return;
    }
    enum check_past past = needs_previous ? open_previous(watch, tensor) : PAST_MISSING;
    if (past != PAST_PRESENT)
        reading_close(&watch->previous);
    watch->check = check_new(watch->current.layout.type, past, watch->previous.layout.type);
    VECTOR_FOREACH (set, &watch->applied) {
        struct condition condition = spec_condition((*set)->spec);
        if (condition.kind == CONDITION_OVERFLOW && listing_is_in_category(tensor->node, CATEGORY_GRADIENT))
            condition.count = 0; /* a gradient is never a mask */
        check_add_condition(watch->check, &condition);
    }
    if (!any_kind(watch, needs_values))
        watch->current.left = 0;
}

static void report(struct watch_check *watch, const struct dumped_tensor *tensor, size_t number)
{
    const struct command *set = watch->applied.items[number];
    struct verdict verdict = check_verdict(watch->check, number);
    if (!(needs_values(set->spec->entry->kind) ? verdict.hit || verdict.error_code
                                               : tensor->node->has_overflowed))
        return;
    struct hit hit = { .spec = set->spec, .slot = (uint32_t)tensor->slot, .error_code = verdict.error_code };
    const struct catalogue_parameter *threshold = spec_threshold(set->spec);
    struct condition condition = spec_condition(set->spec);
    for (size_t i = 0; threshold && !hit.error_code && i < condition.count; i++) {
        if (strcmp(condition.parameters[i].row->name, threshold->name) == 0) {
            hit.actual_value = verdict.parameters[i].actual_value;
            hit.has_actual_value = !isnan(hit.actual_value);
        }
    }
    for (const struct leaf_link *leaf = tensor->node->leaves; leaf; leaf = leaf->next) {
        hit.ref = leaf->ref;
        if (covers(set, leaf->ref))
            hits_add(&watch->hits, hit);
    }
}

static void read_more(struct watch_check *watch, const struct dumped_tensor *tensor)
{
    struct error ignored;
    for (int piece = 0; piece < READING_PIECES_PER_TURN && watch->current.left; piece++) {
        size_t count = reading_piece_count(&watch->current, &watch->previous);
        if (!reading_take(&watch->current, reading_scratch(0), count, &ignored) ||
            (watch->previous.is_open &&
             !reading_take(&watch->previous, reading_scratch(1), count, &ignored))) {
            end_tensor(watch);
            return;
        }
        check_feed(watch->check, reading_scratch(0), reading_scratch(1), count);
    }
    if (watch->current.left)
        return;
    for (size_t i = 0; i < watch->applied.count; i++)
        report(watch, tensor, i);
    end_tensor(watch);
}

enum outcome watch_check_step(struct watch_check *watch)
{
    if (!watch->sets->count)
        return DONE;
    if (listing_cache_take(watch->listings, watch->rank, watch->iteration, &watch->listing) == AGAIN)
        return AGAIN;
    for (size_t effort = 0; effort < SKIPPED_PER_TURN; effort += watch->sets->count, watch->next++) {
        if (watch->next == watch->listing->tensors.count)
            return DONE;
        const struct dumped_tensor *tensor = watch->listing->tensors.items[watch->next];
        if (!watch->applied.count)
            VECTOR_FOREACH (set, watch->sets)
                if (applies(*set, tensor->node))
                    VECTOR_PUSH(&watch->applied, *set);
        if (watch->applied.count) {
            (watch->check ? read_more : begin_tensor)(watch, tensor);
            break;
        }
    }
    return AGAIN;
}

void watch_check_free(struct watch_check *watch)
{
    end_tensor(watch);
    VECTOR_FREE(&watch->applied);
    hits_clear(&watch->hits);
    listing_release(watch->listing);
    listing_release(watch->previous_listing);
    *watch = (struct watch_check){ 0 };
}
