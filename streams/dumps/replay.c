#include "streams/dumps/replay.h"

#include "base/log.h"
#include "streams/debugger/source.h"
#include "streams/dumps/diff.h"
#include "streams/dumps/loader.h"
#include "streams/dumps/survey.h"
#include "streams/dumps/sweep.h"
#include "streams/dumps/viewer.h"

struct player {
    struct job job;
    struct replay *replay;
    struct rank *rank;
    const struct dump_rank *files;
    watch_sets sets;
    struct sweep sweep;   /* in use if it has a shelf */
    struct viewer viewer; /* likewise */
};

struct replay {
    struct session *session;
    struct dump *dump;
    struct job loading;
    struct dump_loader *loader;
    struct player *players; /* one for each rank, once it has loaded */
    struct shelf shelf;
    struct analyses analyses;
};

static void stop_at(struct player *player, int64_t step)
{
    struct error ignored;
    const struct job_report report = { .backend = span_of(dump_device_target(player->replay->dump)),
                                       .step = step };
    source_stop(player->replay->session, player->rank, &report, &ignored);
}

static void change_sets(struct player *player, struct command *command)
{
    watch_sets *sets = &player->sets;
    size_t at = 0;
    while (at < sets->count && sets->items[at]->spec->id < command->spec->id)
        at++;
    if (at < sets->count && sets->items[at]->spec->id == command->spec->id) {
        command_release(sets->items[at]);
        VECTOR_REMOVE(sets, at);
    }
    if (command->kind == COMMAND_SET) {
        VECTOR_PUSH(sets, NULL);
        memmove(&sets->items[at + 1], &sets->items[at], (sets->count - 1 - at) * sizeof *sets->items);
        sets->items[at] = command_pin(command);
    }
}

static void begin_run(struct player *player, enum run_level level)
{
    struct replay *replay = player->replay;
    int64_t step = player->rank->step + (level == RUN_STEP);
    if (level == RUN_NODE || step > replay->dump->total_steps) { /* a dump has no moment within a step */
        source_add_hits(replay->session, player->rank, &(struct hits){ 0 });
        stop_at(player, player->rank->step);
    } else {
        player->sweep = (struct sweep){ &replay->shelf, player->files, &player->sets, step - 1 };
    }
}

static void end_run(struct player *player)
{
    int64_t step = player->sweep.iteration + 1;
    if (player->sweep.hits.all.count)
        source_add_hits(player->replay->session, player->rank, &player->sweep.hits);
    sweep_free(&player->sweep);
    stop_at(player, step);
}

static void obey(struct player *player, struct command *command)
{
    struct replay *replay = player->replay;
    if (command->kind == COMMAND_RUN)
        begin_run(player, command->run.level);
    else if (command->kind == COMMAND_VIEW)
        player->viewer = (struct viewer){ &replay->shelf, player->files, replay->session, player->rank };
    else
        change_sets(player, command);
    command_release(command);
}

static void play(struct job *job)
{
    struct player *player = container_of(job, struct player, job);
    struct command *command;
    if (player->sweep.shelf) {
        if (!sweep_step(&player->sweep))
            end_run(player);
    } else if (player->viewer.shelf) {
        if (!viewer_step(&player->viewer)) {
            viewer_free(&player->viewer);
            stop_at(player, player->rank->step);
        }
    } else if ((command = source_next_command(player->replay->session, player->rank))) {
        obey(player, command);
    } else {
        job_wait(job, &player->rank->idle);
        return;
    }
    job_schedule(job);
}

static void seat_player(struct replay *replay, size_t index)
{
    struct dump_rank *files = &replay->dump->ranks.items[index];
    struct player *player = &replay->players[index];
    *player = (struct player){ { "replaying a dump", play, replay->loading.scheduler },
                               replay,
                               replay->session->ranks.items[index],
                               files };
    VECTOR_FOREACH (graph, &files->graphs.graphs)
        graph_pin(*graph);
    source_add_graphs(replay->session, player->rank, files->graphs.graphs.items, files->graphs.graphs.count,
                      false);
    VECTOR_FOREACH (finding, &files->findings.list)
        source_add_finding(replay->session, *finding);
    player->rank->recorder = files->recorder;
    files->recorder = (struct recorder){ 0 };
    job_schedule(&player->job);
}

static void begin_playing(struct replay *replay)
{
    const struct dump *dump = replay->dump;
    const struct job_report report = { .backend = span_of(dump_device_target(dump)),
                                       .version = span_of(dump_version(dump)) };
    if (dump->unreadable_graphs)
        log_warning("skipped a graph of the dump %s: %s", dump->folder, dump->first_graph_fault.message);
    for (size_t i = 0; i < dump->ranks.count; i++)
        source_add_dump_rank(replay->session, dump->ranks.items[i].id, i == 0);
    source_describe_dump(replay->session, &report, dump->total_steps);
    replay->players = xcalloc(dump->ranks.count, sizeof *replay->players);
    for (size_t i = 0; i < dump->ranks.count; i++)
        seat_player(replay, i);
    for (size_t i = 0; i < dump->ranks.count; i++)
        stop_at(&replay->players[i], 0);
}

static void load(struct job *job)
{
    struct replay *replay = container_of(job, struct replay, loading);
    enum load_state state = dump_loader_step(replay->loader);
    if (state == LOAD_AGAIN) {
        job_schedule(job);
        return;
    }
    dump_loader_free(replay->loader);
    replay->loader = NULL;
    if (state == LOAD_DONE) {
        begin_playing(replay);
    } else {
        session_apply(replay->session, ON_GRAPH_TOO_LARGE);
        session_announce(replay->session, EVENT_METADATA, SPAN(""));
    }
}

static void free_replay(void *subject)
{
    struct replay *replay = subject;
    for (size_t i = 0; replay->players && i < replay->dump->ranks.count; i++) {
        struct player *player = &replay->players[i];
        job_cancel(&player->job);
        sweep_free(&player->sweep);
        viewer_free(&player->viewer);
        VECTOR_FOREACH (set, &player->sets)
            command_release(*set);
        VECTOR_FREE(&player->sets);
    }
    free(replay->players);
    job_cancel(&replay->loading);
    dump_loader_free(replay->loader);
    survey_free(replay->analyses.survey);
    for (size_t i = 0; i < REPLAY_KEPT_DIFFS; i++)
        diff_free(replay->analyses.diffs[i].diff);
    shelf_clear(&replay->shelf);
    dump_free(replay->dump);
    free(replay);
}

void replay_start(struct session *session, struct dump *dump, size_t max_nodes, struct scheduler *scheduler)
{
    struct replay *replay = xmalloc(sizeof *replay);
    *replay = (struct replay){ session,
                               dump,
                               { "loading a dump", load, scheduler },
                               dump_loader_new(dump, max_nodes),
                               .shelf.dump = dump };
    source_attach(session, replay, free_replay);
    job_schedule(&replay->loading);
}

const struct dump *replay_dump(const struct session *session)
{
    const struct replay *replay = session->source;
    return replay && replay->players ? replay->dump : NULL;
}

bool replay_is_of(const struct session *session, const struct dump *dump)
{
    const struct replay *replay = session->source;
    return replay && replay->dump->stamp == dump->stamp;
}

struct analyses *replay_analyses(const struct session *session)
{
    return &((struct replay *)session->source)->analyses;
}
