#include "streams/dumps/diff.h"

#include "streams/dumps/alignment.h"
#include "streams/dumps/flow.h"

enum { TENSORS_PER_TURN = 1024 };

static const char *const side_names[] = { "A: ", "B: " };

struct pair {
    const struct dump_rank *ranks[2]; /* one may be NULL */
    struct alignment *alignment;
};

struct diff {
    struct diff_result result;
    const struct dump *dumps[2];
    VECTOR(struct pair) pairs;
    void (*stage)(struct diff *);
    struct arena texts;
    struct map unmatched_names[2], edited_names[2];

    int64_t iteration;
    struct step_count count;
    size_t pair;
    struct listing *listings[2];
    size_t next; /* the tensor at hand */
    struct mismatch mismatch;

    /* Until a step has differed. */
    struct flow flow;
    size_t first_of_pair; /* among the differences */
};

static void next_pair(struct diff *diff);

static void note_unmatched(struct diff *diff, int side, const struct dump_rank *rank, struct span name)
{
    struct diff_result *result = &diff->result;
    (name.len ? result->unmatched_tensors : result->unmatched_steps)[side]++;
    if (result->unmatched[side].count == DIFF_MAX_UNMATCHED ||
        (name.len && map_find(&diff->unmatched_names[side], name)))
        return;
    name = arena_copy(&diff->texts, name);
    map_insert(&diff->unmatched_names[side], name, NULL);
    VECTOR_PUSH(&result->unmatched[side], (struct unmatched){ rank->id, diff->iteration + 1, name });
}

static const struct alignment *alignment_of(const struct diff *diff)
{
    return diff->pairs.items[diff->pair].alignment;
}

static void note_edited(struct diff *diff, int side, const struct dumped_node *node)
{
    struct diff_result *result = &diff->result;
    struct sighting where = { diff->listings[side]->rank->id, diff->iteration + 1,
                              .name = listing_node_name(node), node->type, node->leaves->ref };
    if (map_find(&diff->edited_names[side], where.name))
        return;
    struct span name = arena_copy(&diff->texts, where.name);
    map_insert(&diff->edited_names[side], name, NULL);
    if (result->edited_count[side]++ >= DIFF_MAX_UNMATCHED)
        return;
    /* The texts are copied, since dump B may be closed before they are read. */
    struct finding place = merge_finding_at(&diff->texts, "", &where, "", "");
    bool is_backward = node_kind(where.leaf.graph, where.leaf.node) == NODE_OPERATOR &&
                       node_is_backward(where.leaf.graph, where.leaf.node);
    VECTOR_PUSH(&result->edited[side],
                (struct edited){ where.rank, where.step, name, arena_copy(&diff->texts, where.type),
                                 arena_copy(&diff->texts, place.file), arena_copy(&diff->texts, place.code),
                                 place.line, is_backward });
}

static void note_unpaired(struct diff *diff, int side, size_t order)
{
    const struct listing *listing = diff->listings[side];
    const struct dumped_node *node = listing->tensors.items[order]->node;
    if (!alignment_is_alone(alignment_of(diff), side, node))
        note_unmatched(diff, side, listing->rank, listing_node_name(node));
    else if (!alignment_is_gradient_sum(alignment_of(diff), side, node))
        note_edited(diff, side, node);
}

static int in_order_made(const void *left, const void *right)
{
    const struct difference *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->finding.rank > b->finding.rank) - (a->finding.rank < b->finding.rank);
}

static void end_pair(struct diff *diff)
{
    struct diff_result *result = &diff->result;
    if (flow_spread(&diff->flow) == AGAIN)
        return;
    for (size_t i = diff->first_of_pair; i < result->differences.count; i++) {
        struct difference *difference = &result->differences.items[i];
        difference->follows =
            flow_into(&diff->flow, diff->listings[0]->tensors.items[difference->order]->node) &
            FLOW_DIFFERENT;
    }
    if (result->differences.count > diff->first_of_pair)
        VECTOR_SORT(&result->differences, in_order_made);
    diff->first_of_pair = result->differences.count = MIN(result->differences.count, DIFF_MAX_DIFFERENCES);
    flow_clear(&diff->flow);
    result->progress.folders_done++;
    diff->pair++;
    diff->stage = next_pair;
}

static void find_unmatched_in_b(struct diff *diff)
{
    const struct listing *b = diff->listings[1];
    for (size_t end = MIN(b->tensors.count, diff->next + TENSORS_PER_TURN); diff->next < end; diff->next++)
        if (!alignment_find_partner(alignment_of(diff), 1, b->tensors.items[diff->next], diff->listings[0]))
            note_unpaired(diff, 1, diff->next);
    if (diff->next == b->tensors.count)
        diff->stage = end_pair;
}

static void describe_edits(struct buffer *out, const struct diff *diff)
{
    for (int side = 0; side < 2; side++) {
        struct span input =
            alignment_find_lone_input(alignment_of(diff), side, diff->mismatch.tensors[side]->node);
        if (input.len)
            buffer_format(out, " In the %s dump it reads %.*s, which the other lacks.",
                          side ? "second" : "first", SPAN_ARGS(input));
    }
}

static void keep_difference(struct diff *diff)
{
    const struct mismatch *mismatch = &diff->mismatch;
    struct sighting where = merge_sighting_of(diff->listings[0], diff->next);
    struct buffer headline = { 0 }, detail = { 0 };
    buffer_format(&headline, "The dumps differ in %.*s", SPAN_ARGS(where.name));
    if (mismatch->tensors[0]->slot)
        buffer_format(&headline, ":%zu", mismatch->tensors[0]->slot);
    mismatch_describe(&detail, mismatch);
    describe_edits(&detail, diff);
    struct difference *difference = VECTOR_ADD(&diff->result.differences);
    *difference = (struct difference){
        merge_finding_at(&diff->texts, "difference", &where, buffer_string(&headline),
                         buffer_string(&detail)),
        .slot = mismatch->tensors[0]->slot,
        .order = where.order,
        .other_name = arena_copy(&diff->texts, listing_node_name(mismatch->tensors[1]->node)),
        .has_error = mismatch->kind != MISMATCH_OF_SHAPES,
        .has_index = mismatch->kind == MISMATCH_OF_VALUES,
        .largest_error = mismatch->distance.largest_error,
        .cosine = distance_cosine(&mismatch->distance),
    };
    if (difference->has_index) {
        difference->index.rank = mismatch->readings[0].layout.shape.rank;
        shape_unravel(&mismatch->readings[0].layout.shape, mismatch->distance.largest_at,
                      difference->index.dims);
    }
    buffer_free(&headline);
    buffer_free(&detail);
}

/* MindSpore dumps a weight after the step's update, so it is no input to that step. */
static bool is_updated_weight(const struct listing *listing, const struct dumped_node *node)
{
    return listing_is_in_category(node, CATEGORY_WEIGHT) && !listing->rank->was_watched;
}

/* Whether the difference at hand comes only of how an edited program's operators were paired. */
static bool is_due_to_pairing(struct diff *diff)
{
    const struct mismatch *mismatch = &diff->mismatch;
    enum alignment_doubt doubt = alignment_doubt_of(alignment_of(diff), mismatch->tensors[0]->node);
    if (doubt == DOUBT_STRANGERS)
        for (int side = 0; side < 2; side++)
            note_edited(diff, side, mismatch->tensors[side]->node);
    return doubt == DOUBT_LAYOUT ? mismatch_may_be_of_layout(mismatch) : doubt != DOUBT_NONE;
}

static void take_verdict(struct diff *diff)
{
    const struct mismatch *mismatch = &diff->mismatch;
    const struct dumped_node *node = mismatch->tensors[0]->node;
    struct diff_result *result = &diff->result;
    int side = mismatch->unreadable_side;
    if (mismatch->kind == MISMATCH_UNREADABLE) {
        progress_add_unreadable(&result->progress, side_names[side], diff->listings[side],
                                mismatch->tensors[side], &mismatch->error);
        return;
    }
    if (mismatch->kind == MISMATCH_INCOMPARABLE) {
        side = mismatch->tensors[0]->file ? 0 : 1;
        note_unmatched(diff, side, diff->listings[side]->rank,
                       listing_node_name(mismatch->tensors[side]->node));
        return;
    }
    bool differs = mismatch->kind != MISMATCH_NONE;
    if (differs && is_due_to_pairing(diff))
        return;
    result->progress.tensors++;
    diff->count.compared++;
    diff->count.different += differs;
    if (result->steps.count)
        return;
    flow_mark(&diff->flow, node, differs && !is_updated_weight(diff->listings[0], node) ? FLOW_DIFFERENT : 0);
    if (differs && result->differences.count - diff->first_of_pair < DIFF_MAX_DIFFERENCES)
        keep_difference(diff);
}

static void compare_tensors(struct diff *diff)
{
    const struct listing *a = diff->listings[0];
    for (int piece = 0; piece < READING_PIECES_PER_TURN / 2; piece++) {
        if (diff->next == a->tensors.count) {
            diff->next = 0;
            diff->stage = find_unmatched_in_b;
            return;
        }
        const struct dumped_tensor *tensor = a->tensors.items[diff->next];
        if (!diff->mismatch.tensors[0])
            diff->mismatch = (struct mismatch){ { tensor, alignment_find_partner(alignment_of(diff), 0,
                                                                                 tensor, diff->listings[1]) },
                                                diff->result.tolerance };
        if (!diff->mismatch.tensors[1])
            note_unpaired(diff, 0, diff->next);
        else if (mismatch_step(&diff->mismatch, &diff->result.progress.bytes) == AGAIN)
            continue;
        else
            take_verdict(diff);
        diff->mismatch.tensors[0] = NULL;
        diff->next++;
    }
}

static void align(struct diff *diff)
{
    if (alignment_step(diff->pairs.items[diff->pair].alignment) == DONE)
        diff->stage = compare_tensors;
}

/* Equal values help to pair operators, so each step is aligned afresh until one has differed. */
static void begin_aligning(struct diff *diff)
{
    struct pair *pair = &diff->pairs.items[diff->pair];
    if (!pair->alignment || (alignment_found_edit(pair->alignment) && !diff->result.steps.count)) {
        alignment_free(pair->alignment);
        pair->alignment = alignment_new(diff->listings[0], diff->listings[1]);
    }
    diff->stage = align;
}

static void list_folders(struct diff *diff)
{
    if (listing_step(diff->listings[0]) == AGAIN || listing_step(diff->listings[1]) == AGAIN)
        return;
    for (int side = 0; side < 2; side++)
        progress_add_listing(&diff->result.progress, side_names[side], diff->listings[side]);
    diff->next = 0;
    begin_aligning(diff);
}

static void next_step(struct diff *diff)
{
    int64_t next = INT64_MAX;
    if (diff->count.different && diff->result.steps.count < DIFF_MAX_STEPS)
        VECTOR_PUSH(&diff->result.steps, diff->count);
    VECTOR_FOREACH (pair, &diff->pairs) {
        for (int side = 0; side < 2; side++) {
            int64_t iteration = pair->ranks[side]
                                    ? dump_next_iteration(pair->ranks[side], diff->iteration + 1)
                                    : NO_ITERATION;
            next = iteration == NO_ITERATION ? next : MIN(next, iteration);
        }
    }
    if ((diff->result.progress.is_done = next == INT64_MAX))
        return;
    diff->iteration = next;
    diff->count = (struct step_count){ next + 1 };
    diff->pair = 0;
}

static void next_pair(struct diff *diff)
{
    bool has[2];
    for (int side = 0; side < 2; side++) {
        listing_release(diff->listings[side]);
        diff->listings[side] = NULL;
    }
    if (diff->pair == diff->pairs.count) {
        next_step(diff);
        return;
    }
    const struct dump_rank *const *ranks = diff->pairs.items[diff->pair].ranks;
    for (int side = 0; side < 2; side++)
        has[side] = ranks[side] && dump_next_iteration(ranks[side], diff->iteration) == diff->iteration;
    if (has[0] && has[1]) {
        for (int side = 0; side < 2; side++)
            diff->listings[side] = listing_new(diff->dumps[side], ranks[side], diff->iteration, true);
        diff->flow = (struct flow){ &ranks[0]->graphs };
        diff->stage = list_folders;
        return;
    }
    if (has[0] || has[1])
        note_unmatched(diff, has[1], ranks[has[1]], SPAN(""));
    diff->result.progress.folders_done += has[0];
    diff->pair++;
}

/* Ranks go by their numbers, but two dumps of one rank each belong together. */
static void pair_ranks(struct diff *diff, const struct dump *a, const struct dump *b)
{
    bool are_single = a->ranks.count == 1 && b->ranks.count == 1;
    VECTOR_FOREACH (rank, &a->ranks) {
        VECTOR_PUSH(&diff->pairs,
                    (struct pair){ { rank, are_single ? b->ranks.items : dump_find_rank(b, rank->id) } });
        VECTOR_FOREACH (root, &rank->roots)
            diff->result.progress.folders += root->dumped.count;
    }
    VECTOR_FOREACH (rank, &b->ranks)
        if (!are_single && !dump_find_rank(a, rank->id))
            VECTOR_PUSH(&diff->pairs, (struct pair){ { NULL, rank } });
}

struct diff *diff_new(const struct dump *a, const struct dump *b, struct tolerance tolerance)
{
    struct diff *diff = xmalloc(sizeof *diff);
    *diff = (struct diff){ { tolerance }, { a, b }, .stage = next_pair, .iteration = NO_ITERATION };
    pair_ranks(diff, a, b);
    diff->pair = diff->pairs.count;
    return diff;
}

enum outcome diff_step(struct diff *diff)
{
    if (!diff->result.progress.is_done)
        diff->stage(diff);
    return outcome_if_done(diff->result.progress.is_done);
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    mismatch_close(&diff->mismatch);
    flow_clear(&diff->flow);
    for (int side = 0; side < 2; side++) {
        listing_release(diff->listings[side]);
        map_free(&diff->unmatched_names[side]);
        map_free(&diff->edited_names[side]);
        VECTOR_FREE(&diff->result.unmatched[side]);
        VECTOR_FREE(&diff->result.edited[side]);
    }
    VECTOR_FOREACH (pair, &diff->pairs)
        alignment_free(pair->alignment);
    VECTOR_FREE(&diff->result.differences);
    VECTOR_FREE(&diff->result.steps);
    VECTOR_FREE(&diff->pairs);
    progress_free(&diff->result.progress);
    arena_release(&diff->texts);
    free(diff);
}

const struct diff_result *diff_result(const struct diff *diff)
{
    return &diff->result;
}
