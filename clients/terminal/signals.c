#include "clients/terminal/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int bell[2] = { -1, -1 };
static volatile sig_atomic_t noted[NSIG], from_terminal[NSIG];

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    noted[number] = true;
    from_terminal[number] = info->si_code == SI_KERNEL;
    ssize_t written = write(bell[1], "", 1); /* a full pipe is ringing already */
    (void)written;
    errno = saved;
}

void signals_catch(int number)
{
    if (bell[0] < 0 && pipe2(bell, O_CLOEXEC | O_NONBLOCK) != 0)
        abort();
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART };
    sigaction(number, &action, NULL);
}

void signals_catch_unless_ignored(int number)
{
    struct sigaction inherited;
    if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        signals_catch(number);
}

int signals_descriptor(void)
{
    return bell[0];
}

void signals_drain(void)
{
    char rings[64];
    while (read(bell[0], rings, sizeof rings) > 0)
        continue;
}

bool signals_pending(int number)
{
    return noted[number];
}

bool signals_take(int number)
{
    if (!noted[number])
        return false;
    noted[number] = false;
    return true;
}

bool signals_came_from_terminal(int number)
{
    return from_terminal[number];
}
