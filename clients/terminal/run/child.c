#include "clients/terminal/run/child.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clients/terminal/signals.h"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

/* Schedulers warn a job of its time limit with the last two. */
static const int PASSED_ON[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 };

bool child_start(struct child *child, char *const *argv, bool shares_terminal, struct error *err)
{
    *child = (struct child){ .has_own_group = shares_terminal };
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++)
        signals_catch_unless_ignored(PASSED_ON[i]);
    signals_catch(SIGCHLD);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, shares_terminal ? POSIX_SPAWN_SETPGROUP : 0);
    int failure = posix_spawnp(&child->pid, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    if (failure) {
        child->exit_status = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
        return error_set(err, &NO_SUCH_PATH, "cannot run %s: %s", argv[0], strerror(failure));
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* we write to the terminal, and take it, from the background */
    child_return_terminal(child);
    return true;
}

void child_signal(const struct child *child, int number)
{
    if (!child->ended)
        kill(child->has_own_group ? -child->pid : child->pid, number);
}

void child_take_terminal(const struct child *child)
{
    if (child->has_own_group && tcgetpgrp(STDIN_FILENO) == child->pid)
        tcsetpgrp(STDIN_FILENO, getpgrp());
}

void child_return_terminal(const struct child *child)
{
    if (!child->has_own_group || child->ended)
        return;
    if (tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcsetpgrp(STDIN_FILENO, child->pid);
    child_signal(child, SIGCONT); /* reading from the terminal meanwhile has stopped it */
}

/* Ctrl-Z reached the job alone, and the shell waits for us. */
static void stop_along(const struct child *child)
{
    child_take_terminal(child);
    kill(0, SIGTSTP);
    child_return_terminal(child);
}

void child_attend(struct child *child)
{
    for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++) {
        int number = PASSED_ON[i];
        if (!signals_take(number))
            continue;
        child->was_told_to_end |= number != SIGUSR1 && number != SIGUSR2;
        bool is_key = (number == SIGINT || number == SIGQUIT) && signals_came_from_terminal(number);
        if (child->has_own_group || !is_key) /* a key reaches our whole group by itself */
            child_signal(child, number);
    }
    int status;
    if (child->ended || waitpid(child->pid, &status, WNOHANG | WUNTRACED) != child->pid)
        return;
    if (!WIFSTOPPED(status)) {
        child->ended = true;
        child->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        child->exit_status = child->fatal_signal ? EXIT_BY_SIGNAL + child->fatal_signal : WEXITSTATUS(status);
        child_take_terminal(child);
    } else if (child->has_own_group && WSTOPSIG(status) != SIGSTOP) {
        stop_along(child);
    }
}
