#include "streams/dumps/diagnosis.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_OF_A_KIND = 200, /* for each rank */
    BASELINE_STEPS = 3,
    DEAD_STEPS = 3,
    WEIGHTS_NAMED = 4,
    ITEMS_PER_TURN = 2048,
};

#define EXPLOSION_FACTOR 1e4
#define EXPLOSION_FLOOR 100.0

enum role { ROLE_OPERATOR, ROLE_GRADIENT, ROLE_WEIGHT, ROLE_OTHER_PARAMETER };

/* One tensor through the steps. */
struct track {
    enum role role;
    bool may_be_absent;
    uint64_t roots; /* a bit for each that it was dumped under */
    size_t steps_listed, steps_read;
    struct sighting first;
    int64_t read_at; /* the last step at which it was */
    bool was_finite;

    uint32_t fingerprint, checksum;
    int64_t changed_at; /* the last step at which it did; 0 if never */

    double baseline;
    size_t baseline_steps;
    int64_t dead_since; /* 0 unless zeros began here */
    size_t dead_order, dead_steps;
};

struct observation {
    struct track *track;
    struct digest digest;
    bool is_read;
    unsigned marks;
};

struct diagnosis {
    const struct dump_rank *rank;
    struct merge *merge;
    struct map tracks_by_name;
    VECTOR(struct track *) tracks;
    struct arena arena;
    size_t nonfinite_findings, dead_findings, unchanged_findings;
    bool has_exploded;

    /* Of the step at hand. */
    VECTOR(struct observation) observations;
    struct flow flow;
    size_t cursor;
    bool is_explained;    /* a finding tells where its NaN or infinity began */
    size_t first_spoiled; /* plus 1; 0 if none is */
    bool was_spoiled;     /* the step before */
};

struct diagnosis *diagnosis_new(const struct dump_rank *rank, struct merge *merge)
{
    struct diagnosis *diagnosis = xmalloc(sizeof *diagnosis);
    *diagnosis = (struct diagnosis){ rank, merge, .flow.graphs = &rank->graphs };
    return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    map_free(&diagnosis->tracks_by_name);
    VECTOR_FREE(&diagnosis->tracks);
    VECTOR_FREE(&diagnosis->observations);
    flow_clear(&diagnosis->flow);
    arena_release(&diagnosis->arena);
    free(diagnosis);
}

/* Taking a step's tensors. */

/* With no graph, the names must tell. */
static enum role role_of(const struct dumped_node *node)
{
    if (listing_is_parameter(node)) {
        bool is_weight = node->leaves ? listing_is_in_category(node, CATEGORY_WEIGHT)
                                      : span_ends_with(node->name, SPAN("weight")) ||
                                            span_ends_with(node->name, SPAN("bias"));
        return is_weight ? ROLE_WEIGHT : ROLE_OTHER_PARAMETER;
    }
    bool is_gradient = node->leaves ? listing_is_in_category(node, CATEGORY_GRADIENT)
                                    : span_starts_with(node->name, SPAN("Gradients_"));
    bool only_makes_zeros =
        span_starts_with(node->type, SPAN("Zeros")) || span_starts_with(node->type, SPAN("Fill"));
    return is_gradient && !only_makes_zeros ? ROLE_GRADIENT : ROLE_OPERATOR;
}

static struct track *track_of(struct diagnosis *diagnosis, const struct dumped_tensor *tensor)
{
    struct buffer key = { 0 };
    buffer_add(&key, (struct span){ (const char *)&tensor->slot, sizeof tensor->slot });
    buffer_add(&key, tensor->node->name);
    struct track *track = map_get(&diagnosis->tracks_by_name, buffer_span(&key));
    if (!track) {
        const struct graph *graph = tensor->node->leaves ? tensor->node->leaves->ref.graph : NULL;
        track = ARENA_NEW(&diagnosis->arena, struct track);
        track->role = role_of(tensor->node);
        track->may_be_absent =
            graph && dump_root_of(graph) != graph_set_number(graph); /* a branch not taken */
        map_insert(&diagnosis->tracks_by_name, arena_copy(&diagnosis->arena, buffer_span(&key)), NULL)
            ->pointer = track;
        VECTOR_PUSH(&diagnosis->tracks, track);
    }
    buffer_free(&key);
    return track;
}

bool diagnosis_needs_checksum(struct diagnosis *diagnosis, const struct dumped_tensor *tensor)
{
    const struct track *track = track_of(diagnosis, tensor);
    return track->role == ROLE_WEIGHT && !track->changed_at;
}

static bool is_dead(const struct observation *seen)
{
    return seen->track->role == ROLE_GRADIENT && seen->digest.is_float && digest_is_finite(&seen->digest) &&
           digest_magnitude(&seen->digest) == 0;
}

static bool is_in_optimizer(const struct dumped_node *node)
{
    const struct leaf_link *leaf = node->leaves;
    while (leaf && !span_find_nocase(node_name(leaf->ref.graph, leaf->ref.node), SPAN("optimizer-")))
        leaf = leaf->next;
    return leaf;
}

static unsigned marks_of(const struct observation *seen, const struct dumped_tensor *tensor,
                         int64_t iteration)
{
    const struct track *track = seen->track;
    bool only_neg_inf = !seen->digest.has_nan && !seen->digest.has_pos_inf;
    if (digest_is_finite(&seen->digest))
        return is_dead(seen) ? FLOW_DEAD : 0;
    if (track->role < ROLE_WEIGHT)
        return only_neg_inf ? FLOW_ONLY_NEG_INF : FLOW_SPOILED;
    if (track->role != ROLE_WEIGHT && !is_in_optimizer(tensor->node))
        return only_neg_inf ? FLOW_MASK : FLOW_BAD_INPUT;
    /* What a step updates is dumped after the update, so it is the step before that tells how it began. */
    if (track->read_at && !track->was_finite)
        return FLOW_SPOILED;
    return track->read_at && track->read_at == dump_previous_run(tensor->root, iteration) + 1 ? 0
                                                                                              : FLOW_DOUBT;
}

void diagnosis_take(struct diagnosis *diagnosis, const struct listing *listing, const struct digest *digest,
                    uint32_t checksum)
{
    size_t order = diagnosis->observations.count;
    const struct dumped_tensor *tensor = listing->tensors.items[order];
    struct track *track = track_of(diagnosis, tensor);
    struct observation *seen = VECTOR_ADD(&diagnosis->observations);
    seen->track = track;
    track->roots |= (uint64_t)1 << (tensor->root - listing->rank->roots.items) % 64;
    if (!track->steps_listed++) {
        track->first = merge_sighting_of(listing, order);
        track->first.name = arena_copy(&diagnosis->arena, track->first.name);
        track->first.type = arena_copy(&diagnosis->arena, track->first.type);
    }
    if (!digest)
        return;
    *seen = (struct observation){ track, *digest, true };
    seen->marks = marks_of(seen, tensor, listing->iteration);
    flow_mark(&diagnosis->flow, tensor->node, seen->marks);

    track->read_at = listing->iteration + 1;
    if (track->steps_read++ &&
        (digest->fingerprint != track->fingerprint || (!track->changed_at && checksum != track->checksum)))
        track->changed_at = track->read_at;
    track->was_finite = digest_is_finite(digest);
    track->fingerprint = digest->fingerprint;
    track->checksum = checksum;
}

/* Judging a step. */

static void accuse(struct diagnosis *diagnosis, const char *kind, const struct sighting *where,
                   struct span headline, struct span detail)
{
    static const char *const collectives[] = { "AllReduce", "AllGather", "ReduceScatter",
                                               "Broadcast", "AlltoAll",  "Receive" };
    struct finding finding =
        merge_finding_at(&diagnosis->merge->texts, kind, where, headline.ptr, detail.ptr);
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        finding.is_secondhand |= span_ends_with(where->type, span_of(collectives[i]));
    merge_add(diagnosis->merge, finding, where->order);
}

static struct span describe_spoiled(struct arena *arena, const struct digest *digest)
{
    const char *what = digest->has_nan ? "NaN" : "infinite";
    uint64_t count = digest->has_nan ? digest->nan : digest->inf;
    if (!count || !digest->count)
        return arena_format(arena, "Its statistics are %s.", what);
    return arena_format(arena, "%" PRIu64 " of its %" PRIu64 " values %s %s.", count, digest->count,
                        count == 1 ? "is" : "are", what);
}

static void accuse_of_spoiling(struct diagnosis *diagnosis, const struct sighting *where,
                               const struct digest *digest, const char *place, const char *cause)
{
    diagnosis->is_explained = true;
    if (diagnosis->nonfinite_findings++ < MOST_OF_A_KIND)
        accuse(
            diagnosis, digest->has_nan ? "nan" : "inf", where,
            arena_format(&diagnosis->arena, "%s first appears in %s%.*s", digest->has_nan ? "NaN" : "Inf",
                         place, SPAN_ARGS(where->name)),
            arena_format(&diagnosis->arena, "%s%s", describe_spoiled(&diagnosis->arena, digest).ptr, cause));
}

static bool feeds(const struct dumped_node *producer, struct graph_ref consumer)
{
    for (size_t i = 0, count = node_edge_count(consumer.graph, consumer.node, EDGE_INPUT); i < count; i++)
        for (const struct leaf_link *leaf = producer->leaves; leaf; leaf = leaf->next)
            if (leaf->ref.graph == consumer.graph &&
                leaf->ref.node == node_edge(consumer.graph, consumer.node, EDGE_INPUT, i).producer)
                return true;
    return false;
}

/* The finding has the input's name, and the place and line of the operator that first used it. */
static void accuse_input(struct diagnosis *diagnosis, const struct listing *listing, struct sighting where)
{
    size_t culprit = SIZE_MAX;
    for (size_t i = 0; i < diagnosis->observations.count; i++)
        if (diagnosis->observations.items[i].marks & FLOW_BAD_INPUT &&
            (culprit == SIZE_MAX || feeds(listing->tensors.items[i]->node, where.leaf)))
            culprit = i;
    where.name = merge_sighting_of(listing, culprit).name;
    accuse_of_spoiling(diagnosis, &where, &diagnosis->observations.items[culprit].digest, "the input ",
                       " It came into the step that way.");
}

static const char *describe_inputs(unsigned given)
{
    if (given & FLOW_DOUBT)
        return " A parameter of it ends the step spoiled, and the dump lacks the step before, so the fault "
               "may be older.";
    return given & FLOW_MASK ? " An input is masked with -inf." : " The inputs that were dumped are finite.";
}

static void judge_spoiled(struct diagnosis *diagnosis, const struct listing *listing,
                          const struct observation *seen)
{
    const struct dumped_node *node = listing->tensors.items[diagnosis->cursor]->node;
    unsigned given = flow_into(&diagnosis->flow, node), passed = flow_out_of(&diagnosis->flow, node);
    struct sighting where = merge_sighting_of(listing, diagnosis->cursor);
    if (passed & FLOW_MASK && !(passed & FLOW_SPOILED))
        return;
    if (!diagnosis->first_spoiled)
        diagnosis->first_spoiled = diagnosis->cursor + 1;
    if (!node->leaves || seen->track->role >= ROLE_WEIGHT || given & FLOW_SPOILED ||
        diagnosis->nonfinite_findings > MOST_OF_A_KIND)
        return;
    if (given & FLOW_BAD_INPUT)
        accuse_input(diagnosis, listing, where);
    else
        accuse_of_spoiling(diagnosis, &where, &seen->digest, "", describe_inputs(given));
}

static void follow_zeros(struct diagnosis *diagnosis, const struct listing *listing,
                         const struct observation *seen)
{
    struct track *track = seen->track;
    if (!is_dead(seen)) {
        bool died_for_long = track->dead_steps >= DEAD_STEPS && track->dead_since > track->first.step;
        if (!died_for_long)
            track->dead_since = (int64_t)(track->dead_steps = 0);
    } else if (track->dead_since) {
        track->dead_steps++;
    } else if (!(flow_into(&diagnosis->flow, listing->tensors.items[diagnosis->cursor]->node) & FLOW_DEAD)) {
        track->dead_since = listing->iteration + 1;
        track->dead_order = diagnosis->cursor;
        track->dead_steps = 1;
    }
}

static void follow_growth(struct diagnosis *diagnosis, const struct listing *listing,
                          const struct observation *seen)
{
    struct track *track = seen->track;
    double magnitude = digest_magnitude(&seen->digest);
    if (track->baseline > 0 && magnitude >= MAX(track->baseline * EXPLOSION_FACTOR, EXPLOSION_FLOOR) &&
        !diagnosis->has_exploded) {
        struct sighting where = merge_sighting_of(listing, diagnosis->cursor);
        diagnosis->has_exploded = true;
        accuse(diagnosis, "exploding", &where,
               arena_format(&diagnosis->arena, "The gradient explodes in %.*s", SPAN_ARGS(where.name)),
               arena_format(&diagnosis->arena,
                            "Its size is %.3g, where it was at most %.3g in the first steps.", magnitude,
                            track->baseline));
    }
    if (magnitude > 0 && track->baseline_steps++ < BASELINE_STEPS)
        track->baseline = MAX(track->baseline, magnitude);
}

static void judge(struct diagnosis *diagnosis, const struct listing *listing, const struct observation *seen)
{
    const struct dumped_node *node = listing->tensors.items[diagnosis->cursor]->node;
    if (node->has_overflowed && !diagnosis->is_explained &&
        diagnosis->nonfinite_findings++ < MOST_OF_A_KIND) {
        struct sighting where = merge_sighting_of(listing, diagnosis->cursor);
        diagnosis->is_explained = true;
        accuse(
            diagnosis, "inf", &where,
            arena_format(&diagnosis->arena, "The device flagged an overflow in %.*s", SPAN_ARGS(where.name)),
            SPAN("Its values may look finite, since the device saturates them."));
    }
    if (seen->is_read && !digest_is_finite(&seen->digest)) {
        judge_spoiled(diagnosis, listing, seen);
    } else if (seen->is_read && seen->track->role == ROLE_GRADIENT) {
        follow_zeros(diagnosis, listing, seen);
        follow_growth(diagnosis, listing, seen);
    }
}

enum outcome diagnosis_end_step(struct diagnosis *diagnosis, const struct listing *listing)
{
    if (flow_spread(&diagnosis->flow) == AGAIN)
        return AGAIN;
    size_t count = diagnosis->observations.count;
    for (size_t end = MIN(count, diagnosis->cursor + ITEMS_PER_TURN); diagnosis->cursor < end;
         diagnosis->cursor++)
        judge(diagnosis, listing, &diagnosis->observations.items[diagnosis->cursor]);
    if (diagnosis->cursor < count)
        return AGAIN;

    if (diagnosis->first_spoiled && !diagnosis->is_explained &&
        !diagnosis->was_spoiled) { /* no graph could tell */
        struct sighting where = merge_sighting_of(listing, diagnosis->first_spoiled - 1);
        accuse_of_spoiling(diagnosis, &where, &diagnosis->observations.items[where.order].digest, "",
                           " All that was dumped before it is finite.");
    }
    diagnosis->was_spoiled = diagnosis->first_spoiled;
    diagnosis->is_explained = false;
    diagnosis->first_spoiled = diagnosis->cursor = diagnosis->observations.count = 0;
    flow_clear(&diagnosis->flow);
    return DONE;
}

/* Judging all steps. */

static void name_stalled_weights(struct buffer *out, const struct diagnosis *diagnosis, int64_t since)
{
    size_t count = 0;
    VECTOR_FOREACH (each, &diagnosis->tracks) {
        const struct track *track = *each;
        if (track->role == ROLE_WEIGHT && track->changed_at && track->changed_at < since &&
            track->read_at >= since && count++ < WEIGHTS_NAMED)
            buffer_format(out, "%s%.*s", count == 1 ? " These weights have not changed since: " : ", ",
                          SPAN_ARGS(track->first.name));
    }
    if (count > WEIGHTS_NAMED)
        buffer_format(out, " and %zu more", count - WEIGHTS_NAMED);
    if (count)
        buffer_add_byte(out, '.');
}

static void accuse_of_dying(struct diagnosis *diagnosis, const struct track *track)
{
    struct buffer detail = { 0 };
    struct sighting where = track->first;
    where.step = track->dead_since;
    where.order = track->dead_order;
    buffer_format(&detail, "It is all zeros in %zu dumped step%s from step %" PRId64 " on.",
                  track->dead_steps, track->dead_steps == 1 ? "" : "s", where.step);
    name_stalled_weights(&detail, diagnosis, where.step);
    accuse(diagnosis, "zero_gradient", &where,
           arena_format(&diagnosis->arena, "The gradient dies in %.*s", SPAN_ARGS(where.name)),
           arena_take(&diagnosis->arena, &detail));
}

static void accuse_of_standing_still(struct diagnosis *diagnosis, const struct track *track)
{
    accuse(diagnosis, "unchanged_weight", &track->first,
           arena_format(&diagnosis->arena, "%.*s never changes", SPAN_ARGS(track->first.name)),
           arena_format(
               &diagnosis->arena,
               "It is the same in all %zu dumped steps: it is frozen, in no optimizer, or gets no gradient.",
               track->steps_read));
}

static size_t count_steps_of_roots(const struct dump_rank *rank, uint64_t roots)
{
    size_t count = 0;
    for (size_t i = 0; rank->roots.count <= 64 && i < rank->roots.count; i++) {
        const struct dump_root *root = &rank->roots.items[i];
        if (roots >> i & 1) /* data sinking leaves a folder after the last run */
            count += root->dumped.count -
                     (rank->has_history && !dump_has_iteration(&root->history, *VECTOR_LAST(&root->dumped)));
    }
    return count;
}

enum outcome diagnosis_end_rank(struct diagnosis *diagnosis, struct progress *progress)
{
    for (size_t end = MIN(diagnosis->tracks.count, diagnosis->cursor + ITEMS_PER_TURN);
         diagnosis->cursor < end;) {
        const struct track *track = diagnosis->tracks.items[diagnosis->cursor++];
        size_t expected = track->may_be_absent ? 0 : count_steps_of_roots(diagnosis->rank, track->roots);
        if (track->steps_listed < expected)
            progress_add(progress, &progress->missing, expected - track->steps_listed,
                         "%s: %.*s is missing from %zu of %zu steps", diagnosis->rank->folder,
                         SPAN_ARGS(track->first.name), expected - track->steps_listed, expected);
        if (track->role == ROLE_WEIGHT && track->steps_read > 1 && !track->changed_at && track->was_finite &&
            diagnosis->unchanged_findings++ < MOST_OF_A_KIND)
            accuse_of_standing_still(diagnosis, track);
        if (track->dead_since && diagnosis->dead_findings++ < MOST_OF_A_KIND) {
            accuse_of_dying(diagnosis, track);
            break; /* it has looked at every track */
        }
    }
    return diagnosis->cursor < diagnosis->tracks.count ? AGAIN : DONE;
}
