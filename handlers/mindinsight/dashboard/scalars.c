/* MindInsight's scalar lists, thinned so that no spike is lost. */
#include "handlers/mindinsight/dashboard/dashboard.h"
#include "handlers/mindinsight/dashboard/thinning.h"

struct scalars {
    struct pairs pairs;
    bool is_thinning;
    struct thinning thinning;
};

/* True once the choice is made. */
static bool thin(struct scalars *scalars, const struct tag *tag)
{
    if (!scalars->is_thinning)
        thinning_begin(&scalars->thinning, &tag->samples);
    scalars->is_thinning = thinning_step(&scalars->thinning, &tag->samples) == AGAIN;
    return !scalars->is_thinning;
}

static void emit_chosen(struct buffer *out, const char *key, const struct thinning *thinning)
{
    emit_array(out, key);
    for (size_t i = 0; i < thinning->count; i++) {
        struct sample sample = thinning->chosen[i];
        dashboard_begin_sample(out, sample.step, sample.time);
        emit_double_as(out, "value", sample.value, NONFINITE_AS_NULL);
        emit_object_end(out);
    }
    emit_array_end(out);
}

static enum outcome one_curve(struct request *req)
{
    const struct tag *tag = dashboard_tag(req, TAG_SCALAR);
    if (!tag)
        return FAILED;
    struct scalars *scalars = req->state ? req->state : (req->state = ARENA_NEW(&req->arena, struct scalars));
    if (!thin(scalars, tag))
        return AGAIN;
    emit_chosen(reply_begin(req), "metadatas", &scalars->thinning);
    return reply_end(req);
}

static enum outcome many_curves(struct request *req)
{
    struct scalars *scalars = req->state;
    if (!scalars) {
        scalars = req->state = ARENA_NEW(&req->arena, struct scalars);
        if (!lookup_pairs(req, "train_id", &scalars->pairs))
            return FAILED;
        long_reply_begin(req, "scalars");
    }
    struct pairs *pairs = &scalars->pairs;
    if (pairs->at == pairs->count)
        return long_reply_end(req);
    const struct tag *tag = lookup_tag_if_any(req->context, lookup_pair_run(pairs), TAG_SCALAR,
                                              dashboard_tag_name(lookup_pair_tag(pairs), TAG_SCALAR));
    if (tag && !thin(scalars, tag))
        return AGAIN;
    if (tag) {
        struct buffer *out = reply_begin(req);
        emit_span(out, "train_id", lookup_pair_run(pairs));
        emit_span(out, "tag", lookup_pair_tag(pairs));
        emit_chosen(out, "values", &scalars->thinning);
        emit_object_end(out);
    }
    scalars->is_thinning = false;
    pairs->at++;
    return long_reply_again(req);
}

static const struct route routes[] = {
    { HTTP_GET, "/scalar/metadata", one_curve, "One curve." },
    { HTTP_GET, "/scalars", many_curves, "Several curves." },
};

const struct route_table PEER_SCALAR_ROUTES = { DASHBOARD_PREFIX, ROUTES(routes) };
