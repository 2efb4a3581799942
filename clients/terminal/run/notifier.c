#include "clients/terminal/run/notifier.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "clients/terminal/findings.h"
#include "clients/terminal/member.h"
#include "clients/terminal/signals.h"

#define COMMAND_SECONDS 30
#define CLOSING_SECONDS 10

static void complain(struct notifier *notifier, const char *what)
{
    if (!notifier->has_complained)
        log_warning("the command of --notify %s", what);
    notifier->has_complained = true;
}

static json_t *describe(const struct notifier *notifier, const json_t *finding)
{
    struct buffer styled = { 0 }, plain = { 0 };
    text_add(&styled, "%s: ", member_text(notifier->job, "name"));
    finding_describe(&styled, finding, FINDING_SHOW_STEP);
    text_strip(&plain, buffer_span(&styled));
    json_t *message = json_deep_copy(finding);
    json_object_set(message, "job", notifier->job);
    json_object_set_new(message, "text", field_new_text(buffer_span(&plain)));
    buffer_free(&styled);
    buffer_free(&plain);
    return message;
}

void notifier_offer(struct notifier *notifier, const json_t *finding)
{
    if (!notifier->command)
        return;
    if (!notifier->told) {
        notifier->told = json_object();
        notifier->queue = json_array();
    }
    const char *id = member_text(finding, "id"), *level = member_text(finding, "level");
    if (member_is(notifier->told, id, level) || member_is(notifier->told, id, "error"))
        return;
    json_object_set_new(notifier->told, id, json_string(level));
    json_array_append_new(notifier->queue, describe(notifier, finding));
}

/* Its output joins ours, since standard output is the job's. In a group of its own, it can be ended whole. */
static int spawn(struct notifier *notifier, int input)
{
    char *const argv[] = { (char *)"sh", (char *)"-c", notifier->command, NULL };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    sigset_t ignored_by_us;
    sigemptyset(&ignored_by_us);
    sigaddset(&ignored_by_us, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(&notifier->pid, "/bin/sh", &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* A file, unlike a pipe, takes any message at once. */
static void start_next(struct notifier *notifier)
{
    struct buffer text = { 0 };
    text_add_json(&text, json_array_get(notifier->queue, 0), 0);
    json_array_remove(notifier->queue, 0);
    int input = memfd_create("finding", MFD_CLOEXEC);
    if (input < 0 || pwrite(input, text.data, text.len, 0) != (ssize_t)text.len ||
        spawn(notifier, input) != 0) {
        notifier->pid = 0;
        complain(notifier, "could not be started");
    }
    notifier->deadline = clock_steady() + COMMAND_SECONDS;
    if (input >= 0)
        close(input);
    buffer_free(&text);
}

void notifier_attend(struct notifier *notifier)
{
    int status = 0;
    if (notifier->pid && waitpid(notifier->pid, &status, WNOHANG) != 0) {
        notifier->pid = 0;
    } else if (notifier->pid && clock_steady() > notifier->deadline) {
        complain(notifier, "took too long, and was ended");
        kill(-notifier->pid, SIGKILL);
    }
    if (status)
        complain(notifier, "has failed");
    if (!notifier->pid && json_array_size(notifier->queue))
        start_next(notifier);
}

void notifier_close(struct notifier *notifier)
{
    for (double end = clock_steady() + CLOSING_SECONDS; notifier->pid || json_array_size(notifier->queue);) {
        if (clock_steady() > end || signals_pending(SIGINT) || signals_pending(SIGTERM)) {
            log_warning(
                "the command of --notify is still at work, and %zu more findings were not given to it",
                json_array_size(notifier->queue));
            break;
        }
        poll(NULL, 0, 5);
        notifier_attend(notifier);
    }
    free(notifier->command);
    json_decref(notifier->job);
    json_decref(notifier->told);
    json_decref(notifier->queue);
}
