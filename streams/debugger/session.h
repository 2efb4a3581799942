/* A debugging session: one job with all its ranks, live or replayed from a dump.
 *
 * People act on it through control.h, watchlist.h and views.h. Its player, whichever kind, takes commands
 * and answers through player.h. Anyone may read these structs; only streams/debugger/ writes them. */
#pragma once

#include "handlers/mindinsight/debugger/feed.h"
#include "streams/debugger/command.h"
#include "streams/debugger/errors.h"
#include "streams/debugger/findings.h"
#include "streams/debugger/hits.h"
#include "streams/debugger/recorder.h"
#include "streams/debugger/state.h"
#include "streams/debugger/watchpoint.h"
#include "streams/jobs/digests.h"

enum session_kind {
    SESSION_UNNAMED, /* session 0, which MindSpore's jobs take in turn */
    SESSION_NAMED,
    SESSION_DUMP,
};

/* In rising order of what matters to whoever asks why. */
enum ending { NOT_ENDED, ENDED_DONE, ENDED_REPLACED, ENDED_LOST, ENDED_TERMINATED };

enum rank_phase {
    RANK_ABSENT,
    RANK_GREETED,    /* it has said hello, and is yet to stop */
    RANK_STOPPED,    /* it is asking for commands */
    RANK_RUNNING,    /* the others wait for it */
    RANK_FREE,       /* it runs without asking, and only reports how far it has come */
    RANK_STRAGGLING, /* it has been running so long that they no longer do */
    RANK_GONE,
};

struct rank {
    int64_t id;
    enum rank_phase phase;
    int64_t step;
    struct buffer node; /* the full name of the last node that it ran */
    bool is_in_step;    /* it has waited for the others once, and so is level with them */
    bool is_pinned;     /* it has found something at this step, and must stay there */
    bool is_draft;      /* of its last stop */
    bool is_idle;       /* it has been told that there is no command */

    struct graph_set graphs;
    bool has_new_graph;
    struct tensor_cache cache;
    struct hits hits;
    struct hits held_hits; /* until it next stops */
    struct recorder recorder;

    struct command_queue queue;
    struct command_queue unsent; /* watchpoint changes that were dropped from the queue */
    struct task_line idle;       /* its player waits here for a command */
    uint64_t stop_count;

    struct command *view; /* the one that it is answering */
    size_t view_answers;
    bool view_changed_cache;

    /* Of a live job. */
    uint64_t process; /* its own id, by which a reconnection is known. Only a rank with one runs freely */
    uint64_t connection;
    bool is_connected;
    char address[56];
    double last_contact;     /* on the wall clock */
    double heartbeat_period; /* 0 until it has sent one */
    double silent_after;     /* on the steady clock */
};

enum event_kind { EVENT_METADATA, EVENT_MISMATCH, EVENT_GRAPH, EVENT_HITS, EVENT_FILE, EVENT_TENSOR };

/* The one file that MindInsight's page may download next. */
struct download {
    struct tensor_key key; /* its graph is pinned; NULL if there is no file */
    int64_t rank;
    struct buffer asked_as;
    struct tensor *values; /* NULL until they have come */
    char *path;            /* in their place, a dump's own file */
    struct blob *token;    /* pinned by a reply that is being sent */
};

/* All that is forgotten with the job. */
struct job_metadata {
    int64_t step;
    int64_t total_steps; /* of a dump */
    struct buffer device_name, backend, version, node_name, graph_name;
    double replaced_at; /* when it took the place of a job that had not ended; else 0 */
    bool has_greeted;
    bool is_mismatched;
    bool recommendation_confirmed;
    bool enable_recheck;
    bool watchpoints_outdated;
};

struct session {
    struct debugger *debugger;
    int64_t id;
    enum session_kind kind;
    char *name; /* of the job or the dump's folder; NULL for session 0 */

    void *player; /* of a dump; it goes with the job */
    void (*free_player)(void *);

    enum state state;
    struct job_metadata job;
    uint64_t job_serial; /* changes when the job is forgotten, replaced or ends */
    enum ending ending;
    enum ending worst_departure;
    double ended_at;
    VECTOR(struct rank *) ranks; /* by id; never empty */

    struct run_plan run; /* what is left of the run in progress */
    bool has_run;
    bool is_ending; /* the ranks are told to exit once all have stopped */
    struct buffer run_target;
    uint64_t last_run_queued, last_run_taken; /* serials */
    double stragglers_after;                  /* on the steady clock; 0 unless a rank is waiting for others */

    VECTOR(struct watchpoint *) watchpoints; /* by id */
    int64_t last_watchpoint_id;
    VECTOR(int64_t) changed_watchpoints; /* in order of first change */
    VECTOR(struct watch_spec *) deleted_watchpoints;
    bool saved_watchpoints_unreadable; /* so their file must not be replaced */

    struct findings findings;
    struct digests digests;
    struct download download;
    struct feed feed;

    uint64_t revision, graph_revision, stops;
    struct task_line watchers; /* woken by each new revision */
    struct task_line viewers;  /* woken when views have been answered, or never will be */
};

struct session *session_new(struct debugger *debugger, int64_t id, enum session_kind kind, struct span name);
void session_free(struct session *session);

/* Adds a rank, whose id is above all others. */
struct rank *session_add_rank(struct session *session, int64_t id);
struct rank *session_find_rank(const struct session *session, int64_t id); /* or NULL */

bool session_has_free_rank(const struct session *session);

/* Follows the state machine, and publishes the change. */
void session_apply(struct session *session, enum trigger trigger);

/* Starts a new revision. */
void session_touch(struct session *session);

/* Puts an event in the feed. `detail` is a tensor event's origin, or a file event's name. */
void session_announce(struct session *session, enum event_kind kind, struct span detail);

/* Drops the job and all that came from it, leaving rank 0 alone. Only a named job's watchpoints stay. */
void session_forget_job(struct session *session);

/* The job is over: session 0 forgets it, and a named session keeps what there is to look at. */
void session_end_job(struct session *session, enum ending ending);

static inline bool session_can_recheck(const struct session *session)
{
    return session->job.enable_recheck && session->state == STATE_WAITING;
}

static inline bool rank_is_present(const struct rank *rank)
{
    return rank->phase != RANK_ABSENT && rank->phase != RANK_GONE;
}
