#include "server/background.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/options.h"

enum { STOP_MILLISECONDS = 30000 };

static int to_parent = -1;

void background_fork(void)
{
    int ends[2], status;
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        log_error("cannot start a process: %s", strerror(errno));
        exit(EXIT_FAILED);
    }
    close(ends[child ? 1 : 0]);
    if (!child) {
        to_parent = ends[1];
        return;
    }
    char ready;
    if (read(ends[0], &ready, 1) == 1)
        _exit(EXIT_FINE);
    _exit(waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILED);
}

static socklen_t name_socket(struct sockaddr_un *address, int port)
{
    *address = (struct sockaddr_un){ AF_UNIX };
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "stepscope/%u/%d",
                          (unsigned)geteuid(), port);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* The socket stays open for as long as the process lives. */
static bool become_findable(int port, struct error *err)
{
    struct sockaddr_un address;
    socklen_t size = name_socket(&address, port);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0) ||
           error_set(err, &BAD_VALUE, "another server was started for port %d: %s", port, strerror(errno));
}

static bool redirect(const char *path, int flags, int target, struct error *err)
{
    int fd = open(path, flags | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && dup2(fd, target) >= 0) || error_from_errno(err, "open", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool background_detach(const struct app *app, struct error *err)
{
    const char *workspace = app->workspace;
    int port = app->http_address.port;
    char *log = xformat("%s/stepscope.%d.log", workspace, port);
    bool ok = become_findable(port, err) && file_make_folders(workspace, 0700, err) &&
              redirect(log, O_WRONLY | O_CREAT | O_APPEND, STDERR_FILENO, err);
    if (ok) {
        printf("It logs to %s, and 'stepscope stop --port %d' ends it.\n", log, port);
        fflush(stdout);
        setsid();
    }
    free(log);
    return ok && redirect("/dev/null", O_RDONLY, STDIN_FILENO, err) &&
           redirect("/dev/null", O_WRONLY, STDOUT_FILENO, err) &&
           (write(to_parent, "", 1) == 1 || error_from_errno(err, "reach", "the starting process")) &&
           close(to_parent) == 0;
}

static bool stop_server(int fd, int port, struct error *err)
{
    struct sockaddr_un address;
    socklen_t address_size = name_socket(&address, port);
    struct ucred server;
    socklen_t size = sizeof server;
    if (connect(fd, (struct sockaddr *)&address, address_size) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &server, &size) != 0 || server.uid != geteuid() ||
        server.pid <= 0)
        return error_set(err, &BAD_VALUE, "you have no server from 'stepscope start' on port %d", port);
    if (kill(server.pid, SIGTERM) != 0)
        return error_from_errno(err, "stop", "the server");
    /* The connection breaks when the process is gone. */
    return poll(&(struct pollfd){ fd, POLLIN }, 1, STOP_MILLISECONDS) == 1 ||
           error_set(err, &INTERNAL_FAULT, "process %d is still running", (int)server.pid);
}

int background_stop_command(int argc, char **argv)
{
    static const struct option_row rows[] = {
        { "--port", NULL, OPTION_INT, 0, "PORT", "8080", "its HTTP port", 1, 65535 },
    };
    static const struct option_table options = {
        "stop [--port PORT]",
        "Ends a server that 'stepscope start' began, and waits until it is gone.",
        rows,
        COUNT_OF(rows),
        .from_environment = true,
    };
    int64_t port = 0;
    struct error err;
    options_parse_or_exit(&options, argc, argv, &port, NULL);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ok = stop_server(fd, (int)port, &err);
    close(fd);
    if (!ok)
        log_error("%s", err.message);
    return ok ? EXIT_FINE : EXIT_FAILED;
}
