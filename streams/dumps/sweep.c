#include "streams/dumps/sweep.h"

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

static bool any_kind(const struct sweep *sweep, bool (*test)(enum condition_kind))
{
    VECTOR_FOREACH (set, &sweep->applied)
        if (test((*set)->spec->entry->kind))
            return true;
    return false;
}

static bool needs_values(enum condition_kind kind)
{
    return kind != CONDITION_OPERATOR_OVERFLOW;
}

static void end_tensor(struct sweep *sweep)
{
    check_free(sweep->check);
    sweep->check = NULL;
    reading_close(&sweep->current);
    reading_close(&sweep->previous);
    sweep->applied.count = 0;
    sweep->next++;
}

static enum check_past open_previous(struct sweep *sweep, const struct dumped_tensor *tensor)
{
    struct error ignored;
    if (!reading_open(&sweep->previous, listing_find_like(sweep->previous_listing, tensor), &ignored) ||
        !sweep->previous.left)
        return tensor->root->history.count ? PAST_MISSING : PAST_NO_HISTORY;
    return sweep->previous.left == sweep->current.left ? PAST_PRESENT : PAST_OTHER_SIZE;
}

static void begin_tensor(struct sweep *sweep, const struct dumped_tensor *tensor)
{
    struct error ignored;
    bool needs_previous = any_kind(sweep, condition_needs_previous);
    if (needs_previous &&
        !shelf_take(sweep->shelf, sweep->rank, dump_previous_run(tensor->root, sweep->iteration),
                    &sweep->previous_listing))
        return;
    if (!reading_open(&sweep->current, tensor, &ignored) || !sweep->current.left) {
        end_tensor(sweep);
        return;
    }
    enum check_past past = needs_previous ? open_previous(sweep, tensor) : PAST_MISSING;
    if (past != PAST_PRESENT)
        reading_close(&sweep->previous);
    sweep->check = check_new(sweep->current.layout.type, past, sweep->previous.layout.type);
    VECTOR_FOREACH (set, &sweep->applied) {
        struct condition condition = spec_condition((*set)->spec);
        check_add_condition(sweep->check, &condition);
    }
    if (!any_kind(sweep, needs_values))
        sweep->current.left = 0;
}

static void report(struct sweep *sweep, const struct dumped_tensor *tensor, size_t number)
{
    const struct command *set = sweep->applied.items[number];
    struct verdict verdict = check_verdict(sweep->check, number);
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
            hits_add(&sweep->hits, hit);
    }
}

static void read_more(struct sweep *sweep, const struct dumped_tensor *tensor)
{
    struct error ignored;
    for (int piece = 0; piece < READING_PIECES_PER_TURN && sweep->current.left; piece++) {
        size_t count = reading_piece_count(&sweep->current, &sweep->previous);
        if (!reading_take(&sweep->current, reading_scratch(0), count, &ignored) ||
            (sweep->previous.is_open &&
             !reading_take(&sweep->previous, reading_scratch(1), count, &ignored))) {
            end_tensor(sweep);
            return;
        }
        check_feed(sweep->check, reading_scratch(0), reading_scratch(1), count);
    }
    if (sweep->current.left)
        return;
    for (size_t i = 0; i < sweep->applied.count; i++)
        report(sweep, tensor, i);
    end_tensor(sweep);
}

bool sweep_step(struct sweep *sweep)
{
    if (!sweep->sets->count)
        return false;
    if (!shelf_take(sweep->shelf, sweep->rank, sweep->iteration, &sweep->listing))
        return true;
    for (size_t effort = 0; effort < SKIPPED_PER_TURN; effort += sweep->sets->count, sweep->next++) {
        if (sweep->next == sweep->listing->tensors.count)
            return false;
        const struct dumped_tensor *tensor = sweep->listing->tensors.items[sweep->next];
        if (!sweep->applied.count)
            VECTOR_FOREACH (set, sweep->sets)
                if (applies(*set, tensor->node))
                    VECTOR_PUSH(&sweep->applied, *set);
        if (sweep->applied.count) {
            (sweep->check ? read_more : begin_tensor)(sweep, tensor);
            break;
        }
    }
    return true;
}

void sweep_free(struct sweep *sweep)
{
    end_tensor(sweep);
    VECTOR_FREE(&sweep->applied);
    hits_clear(&sweep->hits);
    listing_release(sweep->listing);
    listing_release(sweep->previous_listing);
    *sweep = (struct sweep){ 0 };
}
