/* stepscope reproduce: runs a job's saved step in today's code. */
#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "clients/terminal/jobs/choice.h"
#include "clients/terminal/run/run.h"
#include "clients/terminal/run/verdict.h"
#include "clients/terminal/tools.h"
#include "streams/jobs/history.h"

#define LARGEST_RECORD (256 * MIB)

enum { RECORD_VERSION = 1 };

struct reproduce_settings {
    struct choice choice;
    bool pauses;
};

/* clang-format off */
static const struct option_row rows[] = {
    { "--pause", NULL, OPTION_FLAG, offsetof(struct reproduce_settings, pauses), NULL, NULL,
      "pause at the fault, if it is still there" },
    CHOICE_ROWS,
};
/* clang-format on */

static const struct option_table OPTIONS = {
    .usage = "reproduce [JOB] [OPTION...] [-- COMMAND...]",
    .about =
        "Starts the job's command, or another, and gives its first step the weights, inputs and random\n"
        "state of the job's saved step. Ends it before the update. JOB is an id or a name; by default the\n"
        "newest. Exits with 3 if the fault is still there, with 0 if it is gone, and else with 1.",
    .rows = rows,
    .count = COUNT_OF(rows),
};

struct saved_step {
    struct arena arena;
    const char *id, *folder;
    json_t *record; /* of the lowest rank on which the fault began */
};

static bool check_job(const json_t *job, struct error *err)
{
    const json_t *saved = json_object_get(job, "saved_step");
    const char *id = member_text(job, "id");
    if (member_is(saved, "where", "evicted"))
        return error_set(err, &NO_SUCH_PATH, "the step of job %s has made room for newer jobs", id);
    return (member_exists(job, "saved_step") && history_is_id(span_of(id))) ||
           error_set(err, &NO_SUCH_PATH,
                     "job %s has no saved step: only that of a PyTorch job's first error is kept", id);
}

/* The server only says which job is meant. What is run comes from a folder of this user's own. */
static bool find_folder(struct saved_step *step, const struct service *service, const json_t *job,
                        const char *workspace, struct error *err)
{
    struct history history;
    struct stat status;
    if (!check_job(job, err) || !history_open(&history, &step->arena, workspace, NULL, err))
        return false;
    if (!service->pid && service_is_near(service))
        history.folder = member_text(json_object_get(service->info, "history"), "folder");
    step->id = arena_copy(&step->arena, span_of(member_text(job, "id"))).ptr;
    const char *saved = arena_format(&step->arena, "%s/%s/" JOB_STEP_FOLDER, history.folder, step->id).ptr;
    step->folder = arena_format(&step->arena, "%s/reproduction", saved).ptr;
    if (stat(saved, &status) != 0)
        return error_set(err, &NO_SUCH_PATH, "the step of job %s is saved on %s; there, add --server private",
                         step->id, member_text(json_object_get(job, "saved_step"), "host"));
    return status.st_uid == geteuid() ||
           error_set(err, &FORBIDDEN_PATH, "job %s is another user's, so its command is not run", step->id);
}

static bool offer_record(struct saved_step *step, const char *path, struct error *err)
{
    struct buffer text = { 0 };
    bool was_read = file_read_all(path, LARGEST_RECORD, &text, err);
    json_t *record = was_read ? json_loadb(text.data, text.len, JSON_ALLOW_NUL, NULL) : NULL;
    buffer_free(&text);
    bool ok = member_int(record, "version") == RECORD_VERSION;
    if (was_read && !ok)
        error_describe(err, &BAD_VALUE, "%s %s", path,
                       member_int(record, "version") ? "was saved by a later release" : "is damaged");
    if (ok && member_exists(record, "fault") &&
        (!step->record || member_int(record, "rank") < member_int(step->record, "rank"))) {
        json_decref(step->record);
        step->record = json_incref(record);
    }
    json_decref(record);
    return ok;
}

static bool read_record(struct saved_step *step, struct error *err)
{
    DIR *ranks = opendir(step->folder);
    bool ok = true;
    for (const struct dirent *entry; ok && ranks && (entry = readdir(ranks));)
        if (span_starts_with(span_of(entry->d_name), SPAN("rank_")))
            ok = offer_record(
                step, arena_format(&step->arena, "%s/%s/step.json", step->folder, entry->d_name).ptr, err);
    if (ranks)
        closedir(ranks);
    if (ok && !step->record)
        return error_set(
            err, &NO_SUCH_PATH,
            "the step of job %s was saved without what it takes to run it, as by an earlier release",
            step->id);
    return ok &&
           (!*member_text(step->record, "obstacle") ||
            error_set(err, &BAD_VALUE, "step %lld of job %s cannot be reproduced: %s",
                      member_int(step->record, "step"), step->id, member_text(step->record, "obstacle")));
}

static bool open_step(struct saved_step *step, const char *name, const struct choice *choice,
                      struct error *err)
{
    struct service service = { .api.socket = -1 };
    json_t *job = choice_open(&service, choice, err) ? choice_fetch_job(&service.api, name, err) : NULL;
    bool ok = job && find_folder(step, &service, job, choice->workspace, err) && read_record(step, err);
    json_decref(job);
    service_close(&service);
    return ok;
}

/* It runs in the job's own folder. */
static bool take_own_command(const struct saved_step *step, word_list *command, struct error *err)
{
    const json_t *launch = json_object_get(step->record, "launch");
    const char *folder = member_text(launch, "folder");
    MEMBER_FOREACH (word, launch, "command") {
        if (strstr(member_as_text(word), "***"))
            return error_set(err, &BAD_VALUE,
                             "a secret in the command of job %s was not kept; give the command after --",
                             step->id);
        VECTOR_PUSH(command, member_as_text(word));
    }
    if (!command->count)
        return error_set(err, &BAD_VALUE, "the command of job %s is not known; give it after --", step->id);
    return (chdir(folder) == 0 && setenv("PWD", folder, true) == 0) ||
           error_from_errno(err, "go to the job's folder", folder);
}

static bool is_own_command(const struct saved_step *step, const word_list *command)
{
    const json_t *own = json_object_get(json_object_get(step->record, "launch"), "command");
    ITEMS_FOREACH (word, own)
        if (word_at >= command->count || strcmp(member_as_text(word), command->items[word_at]) != 0)
            return false;
    return json_array_size(own) == command->count;
}

static int reproduce(const struct saved_step *step, const word_list *command, bool pauses)
{
    struct buffer out = { 0 };
    json_t *outcome;
    text_add(&out, "Reproducing step %lld of job %s with:", member_int(step->record, "step"), step->id);
    VECTOR_FOREACH (word, command) {
        text_add(&out, " ");
        text_add_word(&out, *word);
    }
    text_add(&out, "\n");
    text_print(&out, stderr);
    if (!run_saved_step(step->folder, command, pauses, &outcome))
        return EXIT_FAILED;
    int status = verdict_describe(&out, step->record, outcome, is_own_command(step, command));
    text_print(&out, stderr);
    json_decref(outcome);
    return status;
}

int reproduce_command(int argc, char **argv)
{
    struct reproduce_settings settings = { 0 };
    struct saved_step step = { 0 };
    struct error err = { 0 };
    word_list operands = { 0 }, command = { 0 };
    int own_count = 1, status = EXIT_FAILED;
    while (own_count < argc && strcmp(argv[own_count], "--") != 0)
        own_count++;
    options_parse_or_exit(&OPTIONS, own_count, argv, &settings, &operands);
    for (int at = own_count + 1; at < argc; at++)
        VECTOR_PUSH(&command, argv[at]);
    if (operands.count > 1)
        status = options_usage_error(&OPTIONS, "name one job, and put a command after --");
    else if (open_step(&step, operands.count ? operands.items[0] : NULL, &settings.choice, &err) &&
             (command.count || take_own_command(&step, &command, &err)))
        status = reproduce(&step, &command, settings.pauses);
    else
        log_error("%s", err.message);
    json_decref(step.record);
    arena_release(&step.arena);
    VECTOR_FREE(&operands);
    VECTOR_FREE(&command);
    return status;
}
