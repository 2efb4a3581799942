#include "streams/dumps/merge.h"

#include "proto/stack.h"

struct merged {
    struct finding finding;
    size_t order;
};

struct sighting merge_sighting_of(const struct listing *listing, size_t order)
{
    const struct dumped_node *node = listing->tensors.items[order]->node;
    struct graph_ref leaf = node->leaves ? node->leaves->ref : (struct graph_ref){ 0 };
    return (struct sighting){
        listing->rank->id, listing->iteration + 1, order, listing_node_name(node), node->type, leaf
    };
}

struct finding merge_finding_at(struct arena *texts, const char *kind, const struct sighting *where,
                                const char *headline, const char *detail)
{
    struct stack_frame source = { 0 };
    if (where->leaf.graph && !stack_find_source(node_stack(where->leaf.graph, where->leaf.node), &source))
        source = (struct stack_frame){ 0 };
    return (struct finding){
        .kind = span_of(kind),
        .step = where->step,
        .rank = where->rank,
        .name = arena_copy(texts, where->name),
        .file = source.path,
        .line = (int64_t)source.line,
        .code = source.code,
        .headline = arena_copy(texts, span_of(headline)),
        .detail = arena_copy(texts, span_of(detail)),
        .message = arena_format(texts, "%s. %s", headline, detail),
    };
}

static int earliest_first(const void *left, const void *right)
{
    const struct merged *a = *(struct merged *const *)left, *b = *(struct merged *const *)right;
    const int64_t keys[][2] = {
        { a->finding.is_secondhand, b->finding.is_secondhand },
        { a->finding.step, b->finding.step },
        { (int64_t)a->order, (int64_t)b->order },
        { a->finding.rank, b->finding.rank },
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

void merge_add(struct merge *merge, struct finding finding, size_t order)
{
    struct merged merged = { finding, order }, *new = &merged;
    struct span key =
        arena_format(&merge->texts, "%.*s %.*s", SPAN_ARGS(finding.kind), SPAN_ARGS(finding.name));
    struct map_entry *entry = map_insert(&merge->by_kind_and_name, key, NULL);
    struct merged *known = entry->pointer;
    if (!known)
        VECTOR_PUSH(&merge->list,
                    entry->pointer = memcpy(ARENA_NEW(&merge->texts, struct merged), new, sizeof merged));
    else if (earliest_first(&new, &known) < 0)
        *known = merged;
}

static bool is_nonfinite(const struct finding *finding)
{
    return span_is(finding->kind, "nan") || span_is(finding->kind, "inf");
}

void merge_conclude(struct merge *merge, struct findings *findings)
{
    int64_t origin_step = INT64_MAX;
    VECTOR_SORT(&merge->list, earliest_first);
    VECTOR_FOREACH (each, &merge->list) {
        const struct finding *finding = &(*each)->finding;
        if (!finding->is_secondhand && is_nonfinite(finding))
            origin_step = MIN(origin_step, finding->step);
        if (!finding->is_secondhand || finding->step < origin_step)
            findings_add(findings, *finding);
    }
}

void merge_clear(struct merge *merge)
{
    VECTOR_FREE(&merge->list);
    map_free(&merge->by_kind_and_name);
    arena_release(&merge->texts);
}
