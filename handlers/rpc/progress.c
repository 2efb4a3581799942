/* The part of a report that says what a rank is doing, and the part of the reply that instructs it. */
#include "handlers/rpc/rpc.h"

static struct collective collective_of(const Stepscope__Collective *sent)
{
    return sent ? (struct collective){ sent->group, sent->number, sent->signature }
                : (struct collective){ 0 };
}

static bool take_progress(struct call *call, struct world *world, size_t id, const Stepscope__Progress *sent)
{
    struct progress_report report = { ACTIVITY_MOVING };
    if (sent) {
        report = (struct progress_report){
            .activity = world_activity_named(span_of(sent->activity)),
            .still_seconds = sent->still_seconds,
            .idle_seconds = sent->idle_seconds,
            .usual_step_seconds = sent->usual_step_seconds,
            .is_in_loop = sent->is_in_loop,
            .stack = span_of(sent->stack),
            .host = span_of(sent->host),
            .pid = sent->pid,
            .waits_in = collective_of(sent->waits_in),
            .begun = arena_alloc(&call->arena, MIN(sent->n_begun, MAX_PROCESS_GROUPS), sizeof *report.begun),
            .begun_count = sent->n_begun,
        };
    }
    for (size_t i = 0; i < MIN(report.begun_count, MAX_PROCESS_GROUPS); i++)
        report.begun[i] = collective_of(sent->begun[i]);
    return world_take_report(world, id, &report, &call->error);
}

static void take_timings(struct world *world, struct rank_progress *rank, const Stepscope__Report *report)
{
    for (size_t i = 0; i < report->n_samples; i++) {
        const Stepscope__Sample *sample = report->samples[i];
        float values[TIMING_COUNT] = { 0 };
        if (!sample->timings.len)
            continue;
        memcpy(values, sample->timings.data, MIN(sample->timings.len, sizeof values));
        if (timings_add(&rank->timings, timings_bucket_count(world->ranks.count), sample->step, values) &&
            world->ranks.count > 1)
            world_judge_soon(world);
    }
}

static void give_instructions(struct call *call, struct world *world, size_t id, Stepscope__Reply *answer)
{
    struct rank_progress *rank = &world->ranks.items[id];
    answer->instructions =
        arena_alloc(&call->arena, rank->instructions.count, sizeof(Stepscope__Instruction *));
    VECTOR_FOREACH (each, &rank->instructions) {
        Stepscope__Instruction *told = ARENA_NEW(&call->arena, Stepscope__Instruction);
        *told = (Stepscope__Instruction){ PROTOBUF_C_MESSAGE_INIT(&stepscope__instruction__descriptor),
                                          (char *)each->name,
                                          (char *)arena_copy(&call->arena, blob_span(each->json)).ptr };
        answer->instructions[answer->n_instructions++] = told;
    }
    world_drop_instructions(rank);
}

bool rpc_exchange_progress(struct call *call, const struct sender *sender, const Stepscope__Report *report,
                           Stepscope__Reply *answer)
{
    struct world *world = &sender->session->world;
    size_t id = (size_t)sender->rank->id;
    if (!world->ranks.count || !rank_is_present(sender->rank))
        return true;
    world->ranks.items[id].step = sender->rank->step;
    if (!take_progress(call, world, id, report->progress))
        return false;
    take_timings(world, &world->ranks.items[id], report);
    if (world->judge_at > 0)
        session_set_deadline(sender->session, world->judge_at);
    give_instructions(call, world, id, answer);
    const struct rank_progress *gone = world->first_gone;
    if (gone) {
        *(answer->departure = ARENA_NEW(&call->arena, Stepscope__Departure)) = (Stepscope__Departure){
            PROTOBUF_C_MESSAGE_INIT(&stepscope__departure__descriptor),
            (int32_t)(gone - world->ranks.items),
            (int32_t)gone->step,
            gone->activity == ACTIVITY_LOST,
        };
    }
    answer->report_seconds = world_interval(world);
    answer->absent_ranks = (int32_t)(world->ranks.count - world->greeted);
    return true;
}
