#include "streams/dumps/player.h"

#include "base/clock.h"
#include "base/log.h"
#include "streams/debugger/target.h"
#include "streams/dumps/check.h"
#include "streams/dumps/diff.h"
#include "streams/dumps/loader.h"
#include "streams/dumps/viewer.h"
#include "streams/dumps/watch_check.h"

struct rank_player {
    struct task task;
    struct player *player;
    struct rank *rank;
    const struct dump_rank *files;
    watch_sets sets;
    struct watch_check watch; /* in use if `listings` is set */
    struct viewer viewer;     /* likewise */
};

struct player {
    struct session *session;
    struct dump *dump;
    struct task loading;
    struct dump_loader *loader;
    struct rank_player *ranks; /* one for each rank, once it has loaded */
    size_t seated;             /* see seat_step */
    struct listing_cache listings;
    struct analyses analyses;
    double used_at;
};

static void stop_at(struct rank_player *played, int64_t step)
{
    struct error ignored;
    const struct job_report report = { .backend = span_of(dump_device_target(played->player->dump)),
                                       .step = step };
    target_stop(played->player->session, played->rank, &report, &ignored);
}

static void change_sets(struct rank_player *played, struct command *command)
{
    watch_sets *sets = &played->sets;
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

static void begin_run(struct rank_player *played, enum run_level level)
{
    struct player *player = played->player;
    int64_t step = played->rank->step + (level == RUN_STEP);
    if (level == RUN_NODE || step > player->dump->total_steps) { /* a dump has no moment within a step */
        target_add_hits(player->session, played->rank, &(struct hits){ 0 });
        stop_at(played, played->rank->step);
    } else {
        played->watch = (struct watch_check){ &player->listings, played->files, &played->sets, step - 1 };
    }
}

static void end_run(struct rank_player *played)
{
    int64_t step = played->watch.iteration + 1;
    if (played->watch.hits.all.count)
        target_add_hits(played->player->session, played->rank, &played->watch.hits);
    watch_check_free(&played->watch);
    stop_at(played, step);
}

static void obey(struct rank_player *played, struct command *command)
{
    struct player *player = played->player;
    if (command->kind == COMMAND_RUN)
        begin_run(played, command->run.level);
    else if (command->kind == COMMAND_VIEW)
        played->viewer = (struct viewer){ &player->listings, played->files, player->session, played->rank };
    else
        change_sets(played, command);
    command_release(command);
}

static void play(struct task *task)
{
    struct rank_player *played = container_of(task, struct rank_player, task);
    struct command *command;
    if (played->watch.listings) {
        if (watch_check_step(&played->watch) == DONE)
            end_run(played);
    } else if (played->viewer.listings) {
        if (viewer_step(&played->viewer) == DONE) {
            viewer_free(&played->viewer);
            stop_at(played, played->rank->step);
        }
    } else if ((command = target_next_command(played->player->session, played->rank))) {
        obey(played, command);
    } else {
        task_wait(task, &played->rank->idle);
        return;
    }
    task_schedule(task);
}

static void add_rank(struct player *player, size_t index)
{
    struct dump_rank *files = &player->dump->ranks.items[index];
    struct rank_player *played = &player->ranks[index];
    *played = (struct rank_player){ { "playing a dump", play, player->loading.scheduler },
                                    player,
                                    player->session->ranks.items[index],
                                    files };
    VECTOR_FOREACH (graph, &files->graphs.graphs)
        graph_pin(*graph);
    target_add_graphs(player->session, played->rank, files->graphs.graphs.items, files->graphs.graphs.count,
                      false);
    VECTOR_FOREACH (finding, &files->findings.list)
        target_add_finding(player->session, *finding);
    played->rank->recorder = files->recorder;
    files->recorder = (struct recorder){ 0 };
}

static void begin_playing(struct player *player)
{
    const struct dump *dump = player->dump;
    const struct job_report report = { .backend = span_of(dump_device_target(dump)),
                                       .version = span_of(dump_version(dump)) };
    if (dump->unreadable_graphs)
        log_warning("skipped a graph of the dump %s: %s", dump->folder, dump->first_graph_fault.message);
    for (size_t i = 0; i < dump->ranks.count; i++)
        target_add_dump_rank(player->session, dump->ranks.items[i].id, i == 0);
    target_describe_dump(player->session, &report, dump->total_steps);
    player->ranks = xcalloc(dump->ranks.count, sizeof *player->ranks);
}

/* Every rank is added, and then every rank stops. They begin to play together. */
static enum outcome seat_step(struct player *player)
{
    size_t count = player->dump->ranks.count, at = player->seated++;
    if (at < count)
        add_rank(player, at);
    else
        stop_at(&player->ranks[at - count], 0);
    for (size_t i = 0; player->seated == 2 * count && i < count; i++)
        task_schedule(&player->ranks[i].task);
    return outcome_if_done(player->seated == 2 * count);
}

static void load(struct task *task)
{
    struct player *player = container_of(task, struct player, loading);
    enum outcome outcome = player->loader ? dump_loader_step(player->loader) : seat_step(player);
    if (outcome != AGAIN && player->loader) {
        dump_loader_free(player->loader);
        player->loader = NULL;
        if (outcome == FAILED) {
            session_apply(player->session, ON_GRAPH_TOO_LARGE);
            session_announce(player->session, EVENT_METADATA, SPAN(""));
            return;
        }
        begin_playing(player);
        outcome = AGAIN;
    }
    if (outcome == AGAIN)
        task_schedule(task);
}

static void free_player(void *subject)
{
    struct player *player = subject;
    for (size_t i = 0; player->ranks && i < player->dump->ranks.count; i++) {
        struct rank_player *played = &player->ranks[i];
        task_cancel(&played->task);
        watch_check_free(&played->watch);
        viewer_free(&played->viewer);
        VECTOR_RELEASE(&played->sets, command_release);
    }
    free(player->ranks);
    task_cancel(&player->loading);
    dump_loader_free(player->loader);
    dump_check_free(player->analyses.check);
    for (size_t i = 0; i < PLAYER_KEPT_DIFFS; i++)
        diff_free(player->analyses.diffs[i].diff);
    listing_cache_clear(&player->listings);
    dump_free(player->dump);
    free(player);
}

void player_start(struct session *session, struct dump *dump, size_t max_nodes, struct scheduler *scheduler)
{
    struct player *player = xmalloc(sizeof *player);
    *player = (struct player){ session,
                               dump,
                               { "loading a dump", load, scheduler },
                               dump_loader_new(dump, max_nodes),
                               .listings.dump = dump };
    target_attach(session, player, free_player);
    task_schedule(&player->loading);
}

const struct dump *player_dump(const struct session *session)
{
    const struct player *player = session->player;
    return player && player->seated == 2 * player->dump->ranks.count ? player->dump : NULL;
}

void player_note_use(const struct session *session)
{
    if (session->player)
        ((struct player *)session->player)->used_at = clock_steady();
}

double player_last_use(const struct session *session)
{
    return session->player ? ((const struct player *)session->player)->used_at : 0;
}

bool player_is_of(const struct session *session, const struct dump *dump)
{
    const struct player *player = session->player;
    return player && player->dump->stamp == dump->stamp;
}

struct analyses *player_analyses(const struct session *session)
{
    return &((struct player *)session->player)->analyses;
}
