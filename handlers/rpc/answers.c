/* The small things that a job tells: descriptions of tensors, and hits. */
#include "handlers/rpc/rpc.h"
#include "proto/debugger.pb-c.h"
#include "streams/debugger/target.h"
#include "streams/debugger/views.h"
#include "streams/debugger/watchlist.h"

struct answers {
    struct sender_mark mark;
    struct arena scratch; /* holds the message at hand */
    struct hits hits;
};

static void free_answers(void *subject)
{
    struct answers *answers = subject;
    arena_release(&answers->scratch);
    hits_clear(&answers->hits);
}

/* NULL if the job is gone. */
static struct answers *answers_of(struct call *call, struct sender *sender)
{
    struct answers *answers = sender_state(call, sizeof *answers, free_answers);
    return sender_follow(sender, call, &answers->mark) ? answers : NULL;
}

static void *take_message(struct call *call, struct sender *sender, const ProtobufCMessageDescriptor *type,
                          struct span message)
{
    struct answers *answers = answers_of(call, sender);
    if (!answers)
        return NULL;
    arena_release(&answers->scratch);
    return sender_unpack(call, &answers->scratch, type, message);
}

static struct stats stats_of(const Debugger__Statistics *sent, enum datatype type)
{
    /* The fields are int32, and a larger count arrives wrapped. */
    struct stats stats = {
        .type = sent->is_bool ? DT_BOOL : type,
        .count = (uint32_t)sent->count,
        .negative = (uint32_t)sent->neg_zero_count,
        .zero = (uint32_t)sent->zero_count,
        .positive = (uint32_t)sent->pos_zero_count,
        .nan = (uint32_t)sent->nan_count,
        .neg_inf = (uint32_t)sent->neg_inf_count,
        .pos_inf = (uint32_t)sent->pos_inf_count,
        .min = sent->min_value,
        .max = sent->max_value,
    };
    stats_set_mean(&stats, sent->avg_value);
    return stats;
}

static bool describe_next(struct call *call, struct rank *rank, const Debugger__TensorBase *base,
                          const Debugger__Statistics *sent)
{
    static const Debugger__TensorBase missing = DEBUGGER__TENSOR_BASE__INIT;
    struct shape shape = { 0 };
    base = base ? base : &missing;
    if (base->n_shape > SHAPE_MAX_RANK || base->data_size < 0)
        return error_set(&call->error, &BAD_VALUE, "a tensor has a negative size, or over %d axes",
                         SHAPE_MAX_RANK);
    for (size_t i = 0; i < base->n_shape; i++)
        shape_add_axis(&shape, base->shape[i]);
    enum datatype type = datatype_of(base->data_type);
    struct stats stats = sent ? stats_of(sent, type) : (struct stats){ 0 };
    views_answer_next(rank, type, &shape, (uint64_t)base->data_size, sent ? &stats : NULL);
    return true;
}

bool rpc_base_receive(struct call *call, struct span message)
{
    struct sender sender;
    const Debugger__TensorBase *base =
        take_message(call, &sender, &debugger__tensor_base__descriptor, message);
    return base && describe_next(call, sender.rank, base, NULL);
}

bool rpc_statistics_receive(struct call *call, struct span message)
{
    struct sender sender;
    const Debugger__TensorSummary *summary =
        take_message(call, &sender, &debugger__tensor_summary__descriptor, message);
    return summary && describe_next(call, sender.rank, summary->tensor_base, summary->statistics);
}

enum outcome rpc_descriptions_finish(struct call *call)
{
    struct sender sender;
    return answers_of(call, &sender) ? DONE : FAILED;
}

static void take_actual_value(struct hit *hit, const Debugger__WatchCondition *condition)
{
    const struct catalogue_parameter *threshold = spec_threshold(hit->spec);
    for (size_t i = 0; threshold && condition && i < condition->n_params; i++) {
        if (strcmp(condition->params[i]->name, threshold->name) == 0) {
            hit->actual_value = condition->params[i]->actual_value;
            hit->has_actual_value = true;
        }
    }
}

bool rpc_hit_receive(struct call *call, struct span message)
{
    struct sender sender;
    const Debugger__WatchpointHit *sent =
        take_message(call, &sender, &debugger__watchpoint_hit__descriptor, message);
    if (!sent)
        return false;
    const struct watchpoint *watchpoint = watchlist_find(sender.session, sent->id);
    struct hit hit = { .error_code = (uint32_t)sent->error_code };
    int64_t slot;
    if (!watchpoint || !sent->tensor || !span_to_int(span_of(sent->tensor->slot), &slot) || slot < 0 ||
        slot > UINT32_MAX ||
        !graph_set_find_full_name(&sender.rank->graphs, span_of(sent->tensor->node_name), &hit.ref))
        return true;
    hit.spec = watchpoint->spec;
    hit.slot = (uint32_t)slot;
    if (!hit.error_code)
        take_actual_value(&hit, sent->watch_condition);
    return hits_add(&((struct answers *)call->state)->hits, hit) ||
           error_set(&call->error, &OVER_LIMIT, "a step has at most %d hits", HITS_MAX);
}

enum outcome rpc_hits_finish(struct call *call)
{
    struct sender sender;
    struct answers *answers = answers_of(call, &sender);
    if (!answers)
        return FAILED;
    target_add_hits(sender.session, sender.rank, &answers->hits);
    return DONE;
}
