#include "reactor/systemd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/span.h"

enum { FIRST_ACTIVATED_FD = 3 };

static int64_t number_from_environment(const char *name, int64_t fallback)
{
    span_to_int(span_of(getenv(name)), &fallback);
    return fallback;
}

static int position_of(const char *name)
{
    struct span names = span_of(getenv("LISTEN_FDNAMES"));
    for (int position = 0; names.ptr; position++)
        if (span_is(span_cut(&names, ':'), name))
            return position;
    return -1;
}

int systemd_socket(const char *name, int position)
{
    if (number_from_environment("LISTEN_PID", 0) != getpid())
        return -1;
    if (position_of("http") >= 0 || position_of("debugger") >= 0)
        position = position_of(name);
    if (position < 0 || position >= number_from_environment("LISTEN_FDS", 0))
        return -1;
    fcntl(FIRST_ACTIVATED_FD + position, F_SETFD, FD_CLOEXEC);
    return FIRST_ACTIVATED_FD + position;
}

void systemd_notify(const char *state)
{
    struct span path = span_of(getenv("NOTIFY_SOCKET"));
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (!path.len || path.len >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path.ptr, path.len);
    if (address.sun_path[0] == '@') /* the abstract namespace */
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + path.len));
    close(fd);
}

static void report_alive(void *subject)
{
    (void)subject;
    systemd_notify("WATCHDOG=1");
}

struct alarm *systemd_watchdog_start(struct loop *loop)
{
    int64_t microseconds = number_from_environment("WATCHDOG_USEC", 0);
    if (microseconds <= 0 || number_from_environment("WATCHDOG_PID", getpid()) != getpid())
        return NULL;
    return alarm_every(loop, "the watchdog", (double)microseconds / 3e6, report_alive, NULL);
}
