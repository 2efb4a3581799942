/* A debugging session: one job with all its ranks, live or played from a dump.
 *
 * People act on it through control.h, watchlist.h and views.h. What is debugged takes commands and answers
 * through target.h. Anyone may read these structs; only streams/debugger/ writes them. */
#pragma once

#include "streams/debugger/errors.h"
#include "streams/debugger/graph_pool.h"
#include "streams/debugger/rank.h"
#include "streams/debugger/state.h"
#include "streams/debugger/watchpoint.h"
#include "streams/jobs/digests.h"
#include "streams/jobs/findings.h"
#include "streams/jobs/world.h"

/* How one kind of session differs from the others. */
struct session_traits {
    bool is_permanent;        /* it is always there, and jobs take it in turn */
    bool outlives_job;        /* what there is to look at stays, and its watchpoints are saved for the next */
    bool is_recorded;         /* every step is on disk: it can jump, it answers by itself, and no job waits */
    bool greets_once;         /* a later connection may speak for the job, so a closed one does not end it */
    bool needs_graph;         /* there is no job until it has sent one, and it stops at each new one */
    bool names_device;        /* its backend decides which conditions there are */
    bool spreads_watchpoints; /* to graphs that come later */
    bool has_alike_ranks;     /* a watchpoint's nodes are chosen for all of them at once */
};

/* Session 0, for jobs that send no name, as MindSpore's do; a named job's; and a dump's. */
extern const struct session_traits SESSION_UNNAMED, SESSION_NAMED, SESSION_DUMP;

/* In rising order of what matters to whoever asks why. */
enum ending { NOT_ENDED, ENDED_DONE, ENDED_REPLACED, ENDED_LOST, ENDED_TERMINATED };

enum event_kind {
    EVENT_METADATA,
    EVENT_MISMATCH,
    EVENT_GRAPH,
    EVENT_HITS,
    EVENT_TENSOR,
    EVENT_MOVED_ON, /* the earlier events are out of date */
    EVENT_JUMPED,
    EVENT_JOB_GONE,
    EVENT_CLOSED,
};

struct session;

/* How sessions reach the edge, which alone knows JSON and clocks that ring. */
struct session_subscriber {
    void (*announce)(struct session *session, enum event_kind kind, struct span detail);
    /* Either `values`, or the `path` of a dump's own file. */
    void (*values_came)(struct session *session, const struct rank *rank, struct tensor_key key,
                        struct tensor *values, const char *path);
    void (*deadline_set)(void *context, double steady_time); /* call debugger_expire by then */
    void (*freed_much)(void *context);
    void *context;
};

/* What all sessions share. */
struct session_host {
    struct session_subscriber subscriber;
    struct tensor_budget live_budget, dump_budget;
    size_t frames_bytes;      /* of all ranks' stays */
    uint64_t newest_greeting; /* the last connection to have said hello to session 0 */
    uint64_t revision;
    struct task_line watchers;
    uint64_t findings_told[LEVEL_COUNT]; /* by live jobs, since the server began */
};

/* All that is forgotten with the job. */
struct job_metadata {
    int64_t step;
    int64_t total_steps;        /* of a dump */
    int64_t launch;             /* the same for all of its ranks; or 0 */
    int64_t furthest_free_step; /* that a rank which ran freely has passed */
    struct buffer id;           /* in the history, if it has said */
    struct buffer device_name, backend, version, node_name, graph_name;
    double replaced_at; /* when it took the place of a job that had not ended; else 0 */
    bool has_greeted;
    bool has_had_hit, is_ending_for_hit;
    bool is_mismatched;
    bool recommendation_confirmed;
    bool enable_recheck;
    bool watchpoints_outdated;
};

struct session {
    struct session_host *host;
    int64_t id;
    const struct session_traits *traits;
    char *name; /* of the job or the dump's folder; NULL for session 0 */

    void *player; /* of a dump; it goes with the job */
    void (*free_player)(void *);

    enum state state;
    struct job_metadata job;
    uint64_t job_serial; /* changes when the job is forgotten, replaced or ends */
    enum ending ending;
    enum ending worst_departure;
    double ended_at;
    VECTOR(struct rank *) ranks;       /* by id; never empty */
    VECTOR(struct rank *) spare_ranks; /* zeroed, for the job that is about to begin */
    size_t emptied_ranks;              /* of the job that has ended, to make way for that one */

    struct run_plan run; /* what is left of the run in progress */
    bool has_run;
    bool is_ending; /* the ranks are told to exit once all have stopped */
    struct buffer run_target;
    uint64_t last_run_queued, last_run_taken; /* serials */
    double stragglers_after;                  /* on the steady clock; 0 unless a rank is waiting for others */
    double wake_ranks_at;                     /* the same; 0 unless those that wait have news */

    VECTOR(struct watchpoint *) watchpoints; /* by id */
    int64_t last_watchpoint_id;
    VECTOR(int64_t) changed_watchpoints; /* in order of first change */
    VECTOR(struct watch_spec *) deleted_watchpoints;
    bool saved_watchpoints_unreadable; /* so their file must not be replaced */

    struct findings findings;
    struct digests digests;
    struct world world; /* of a named job; else empty */
    struct graph_pool graph_pool;
    struct common_series common_series;
    void *subscription; /* the subscriber's own */

    uint64_t revision, graph_revision, stops;
    struct task_line watchers; /* woken by each new revision */
    struct task_line viewers;  /* woken when views have been answered, or never will be */
};

struct session *session_new(struct session_host *host, int64_t id, const struct session_traits *traits,
                            struct span name);

/* Adds a rank, whose id is above all others. */
struct rank *session_add_rank(struct session *session, int64_t id);
struct rank *session_find_rank(const struct session *session, int64_t id); /* or NULL */

bool session_has_free_rank(const struct session *session);

/* Follows the state machine, and publishes the change. */
void session_apply(struct session *session, enum trigger trigger);

/* Starts a new revision. */
void session_touch(struct session *session);

/* Tells the subscriber. `detail` is a tensor event's origin. */
void session_announce(struct session *session, enum event_kind kind, struct span detail);
void session_set_deadline(const struct session *session, double steady_time);

static inline bool session_can_recheck(const struct session *session)
{
    return session->job.enable_recheck && session->state == STATE_WAITING;
}
