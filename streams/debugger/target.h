/* A session as its target sees it, which is a live job or a dump. Both go round the same way:
 *
 *     target_stop, then target_next_command until it gives one (waiting in `rank->idle` while it does not),
 *     then do what the command says, and answer with views.h or target_add_hits.
 *
 * Ranks stop and go together: a run goes on only when every rank has come back from the last step.
 *
 * While nobody wants a stop, a rank with a process id runs freely: it only calls target_pass now and then,
 * and stops when target_wants_stop says so. Ranks hear of that at different steps, so those that stop early
 * are sent on, a step at a time, until all have stopped. */
#pragma once

#include "streams/debugger/session.h"

enum { MAX_GRAPHS_PER_RANK = 4096 };

/* What a job says of itself with a hello, and at each stop. */
struct job_report {
    struct span device_name, backend, node, version;
    int64_t step;
    bool is_draft; /* the job is passing by, and must get ready before it can stay */
};

/* Takes over the references. `names_the_graph` makes the last the one that the metadata names. */
void target_add_graphs(struct session *session, struct rank *rank, struct graph **graphs, size_t count,
                       bool names_the_graph);

/* The rank has stopped. False if there is nothing to debug yet. */
bool target_stop(struct session *session, struct rank *rank, const struct job_report *report,
                 struct error *err);

/* The rank runs freely, and has gone past that step. */
void target_pass(struct session *session, struct rank *rank, int64_t step);
bool target_wants_stop(const struct session *session, const struct rank *rank);

/* The caller releases it. It is never a pause. After an exit the rank, and perhaps the job, is gone. */
struct command *target_next_command(struct session *session, struct rank *rank);

/* After target_next_command gave nothing: true if the stop was a draft and the session is coming to a halt.
 * The rank then counts as running until it stops in earnest. */
bool target_send_back(struct session *session, struct rank *rank);

void target_add_finding(struct session *session, struct finding finding);
void target_replace_findings(struct session *session, const struct findings *findings);

/* Every rank stays at this step, with hits or none. It takes them all, to show when the rank next stops. */
void target_add_hits(struct session *session, struct rank *rank, struct hits *hits);
void target_drop_hits(struct session *session); /* as those of a step that a dump has left */

/* Every rank stops, at a step that all can reach. With `ends_job` they are then told to exit. */
void target_pause(struct session *session, bool ends_job);

void target_wake_ranks(struct session *session); /* those that wait for a command */

/* The ranks that are running may be held up by those that wait, or never come back. */
void target_stop_waiting_for_others(struct session *session);

/* Copies the report into the session's metadata. */
void target_take_report(struct session *session, struct rank *rank, const struct job_report *report);

/* For a dump, in this order. The first rank takes the place of the session's rank 0. */
void target_attach(struct session *session, void *player, void (*free_player)(void *));
void target_add_dump_rank(struct session *session, int64_t id, bool is_first);
void target_describe_dump(struct session *session, const struct job_report *report, int64_t total_steps);
