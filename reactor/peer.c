#include "reactor/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "reactor/address.h"

static void copy_ip(uint32_t into[4], const struct address *address)
{
    if (IN6_IS_ADDR_V4MAPPED(&address->ip))
        into[0] = address->ip.s6_addr32[3];
    else
        memcpy(into, &address->ip, sizeof address->ip);
}

/* The TCP socket at `at` that is connected to `to`, or failing that the one that listens there. */
static bool find_socket(const struct address *at, const struct address *to, struct inet_diag_msg *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        { sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
        { .sdiag_family = IN6_IS_ADDR_V4MAPPED(&at->ip) ? AF_INET : AF_INET6,
          .sdiag_protocol = IPPROTO_TCP,
          .id = { htons(at->port), htons(to->port),
                  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
    };
    copy_ip(request.body.id.idiag_src, at);
    copy_ip(request.body.id.idiag_dst, to);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = { 0 };
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    /* The kernel has answered by the time that send returns. */
    bool is_found = send(fd, &request, sizeof request, 0) == sizeof request &&
                    recv(fd, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(fd);
    *found = answer.body;
    return is_found;
}

static bool is_own_listener(struct address at)
{
    struct address nobody = { at.ip };
    struct inet_diag_msg found;
    return find_socket(&at, &nobody, &found) && found.idiag_uid == geteuid();
}

static bool is_own_tcp_peer(struct address here, struct address there)
{
    struct inet_diag_msg found;
    if (!address_is_loopback(&there) || !find_socket(&there, &here, &found) ||
        found.idiag_state == TCP_LISTEN)
        return false;
    if (found.idiag_inode)
        return found.idiag_uid == geteuid();
    /* No process holds it. It is yet to be accepted, or it was closed and then passes for root's. */
    return (found.idiag_state == TCP_ESTABLISHED || found.idiag_state == TCP_SYN_RECV) &&
           is_own_listener(there);
}

bool peer_is_own_user(int fd)
{
    struct sockaddr_storage there = { 0 };
    struct ucred process;
    if (getpeername(fd, (struct sockaddr *)&there, &(socklen_t){ sizeof there }) != 0)
        return false;
    if (there.ss_family != AF_UNIX)
        return is_own_tcp_peer(address_of_socket(fd), address_from_socket(&there));
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &process, &(socklen_t){ sizeof process }) == 0 &&
           process.uid == geteuid();
}

bool peer_can_be_known(void)
{
    struct sockaddr_in loopback = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool is_known = bind(fd, (struct sockaddr *)&loopback, sizeof loopback) == 0 && listen(fd, 1) == 0 &&
                    is_own_listener(address_of_socket(fd));
    close(fd);
    return is_known;
}
