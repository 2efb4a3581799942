#include "reactor/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"

#define PAUSE_SECONDS 0.1

enum { BACKLOG = 4096, MOST_DESCRIPTORS = 1 << 20 };

struct listener {
    int fd;
    struct alarm *readable;
    struct alarm *resume;
    bool is_starved;
    listener_callback *accepted;
    void *subject;
};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static int bind_one(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int reason = errno;
    close(fd);
    errno = reason;
    return -1;
}

int listener_bind(const char *host, int port, struct error *err)
{
    char service[16];
    snprintf(service, sizeof service, "%d", port);
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *places;
    int fault = getaddrinfo(host, service, &hints, &places);
    if (fault) {
        error_set(err, &BAD_VALUE, "cannot listen on %s: %s", host, gai_strerror(fault));
        return -1;
    }
    /* MindSpore speaks IPv4 only, so a name with both kinds of address means that one. */
    const struct addrinfo *chosen = places;
    while (chosen && chosen->ai_family != AF_INET)
        chosen = chosen->ai_next;
    int fd = bind_one(chosen ? chosen : places);
    if (fd < 0)
        error_set(err, &BAD_VALUE, "cannot listen on %s port %d: %s", host, port, strerror(errno));
    freeaddrinfo(places);
    return fd;
}

size_t listener_raise_descriptor_limit(void)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = { MIN(limit.rlim_max, MOST_DESCRIPTORS), limit.rlim_max };
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

/* Out of descriptors, the socket stays readable: trying again at once would spin. */
static void pause_accepting(struct listener *listener)
{
    if (!listener->is_starved)
        log_warning("cannot accept connections for now: %s", strerror(errno));
    listener->is_starved = true;
    alarm_clear(listener->readable);
    alarm_set(listener->resume, PAUSE_SECONDS);
}

static void resume_accepting(void *subject)
{
    alarm_arm(((struct listener *)subject)->readable);
}

static void accept_some(void *subject)
{
    struct listener *listener = subject;
    for (bool has_time = true; has_time; has_time = task_has_time()) {
        struct sockaddr_storage from = { 0 };
        socklen_t size = sizeof from;
        int fd = accept4(listener->fd, (struct sockaddr *)&from, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR)
                pause_accepting(listener);
            return;
        }
        listener->is_starved = false;
        struct address peer = address_from_socket(&from);
        listener->accepted(listener->subject, fd, &peer);
    }
}

struct listener *listener_new(struct loop *loop, int fd, listener_callback *accepted, void *subject)
{
    /* Accepted sockets inherit these. Keepalive finds a vanished host within two minutes. */
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 15);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 4);
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);

    struct listener *listener = xmalloc(sizeof *listener);
    *listener = (struct listener){
        .fd = fd,
        .readable = alarm_for_descriptor(loop, "accepting connections", fd, READABLE, accept_some, listener),
        .resume = alarm_new(loop, "accepting connections", resume_accepting, listener),
        .accepted = accepted,
        .subject = subject,
    };
    alarm_arm(listener->readable);
    return listener;
}

void listener_free(struct listener *listener)
{
    alarm_free(listener->readable);
    alarm_free(listener->resume);
    close(listener->fd);
    free(listener);
}
