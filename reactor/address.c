#include "reactor/address.h"

#include <arpa/inet.h>
#include <stdio.h>

enum { IPV4_AT = 12, IPV4_PREFIX_BITS = 8 * IPV4_AT };

static struct in6_addr map_ipv4(struct in_addr ip)
{
    struct in6_addr mapped = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
    memcpy(&mapped.s6_addr[IPV4_AT], &ip, sizeof ip);
    return mapped;
}

static bool is_ipv4(const struct address *address)
{
    return IN6_IS_ADDR_V4MAPPED(&address->ip);
}

struct address address_from_socket(const struct sockaddr_storage *storage)
{
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    switch (storage->ss_family) {
    case AF_INET:
        memcpy(&v4, storage, sizeof v4);
        return (struct address){ map_ipv4(v4.sin_addr), ntohs(v4.sin_port) };
    case AF_INET6:
        memcpy(&v6, storage, sizeof v6);
        return (struct address){ v6.sin6_addr, ntohs(v6.sin6_port) };
    default: /* a Unix socket from systemd, which only this machine can reach */
        return (struct address){ in6addr_loopback, 0 };
    }
}

struct address address_of_socket(int fd)
{
    struct sockaddr_storage storage = { 0 };
    socklen_t size = sizeof storage;
    getsockname(fd, (struct sockaddr *)&storage, &size);
    return address_from_socket(&storage);
}

bool address_parse(struct span text, struct address *address)
{
    char literal[INET6_ADDRSTRLEN];
    if (span_ends_with(text, SPAN("]")) && span_skip(&text, SPAN("[")))
        text.len--;
    if (text.len >= sizeof literal)
        return false;
    snprintf(literal, sizeof literal, "%.*s", SPAN_ARGS(text));

    struct in_addr v4;
    *address = (struct address){ 0 };
    if (inet_pton(AF_INET, literal, &v4) != 1)
        return inet_pton(AF_INET6, literal, &address->ip) == 1;
    address->ip = map_ipv4(v4);
    return true;
}

bool address_is_loopback(const struct address *address)
{
    return is_ipv4(address) ? address->ip.s6_addr[IPV4_AT] == 127 : IN6_IS_ADDR_LOOPBACK(&address->ip);
}

bool address_is_any(const struct address *address)
{
    return is_ipv4(address) ? !address->ip.s6_addr32[3] : IN6_IS_ADDR_UNSPECIFIED(&address->ip);
}

struct address_text address_host(const struct address *address)
{
    struct address_text host = { "" };
    char bare[INET6_ADDRSTRLEN];
    if (is_ipv4(address))
        inet_ntop(AF_INET, &address->ip.s6_addr[IPV4_AT], host.text, sizeof host.text);
    else if (inet_ntop(AF_INET6, &address->ip, bare, sizeof bare))
        snprintf(host.text, sizeof host.text, "[%s]", bare);
    return host;
}

struct address_text address_with_port(const struct address *address)
{
    struct address_text both = address_host(address);
    size_t used = strlen(both.text);
    snprintf(both.text + used, sizeof both.text - used, ":%u", address->port);
    return both;
}

bool address_parse_network(struct span text, struct network *network)
{
    struct span literal = span_cut(&text, '/');
    if (!address_parse(literal, &network->first))
        return false;
    int64_t implied = span_find(literal, SPAN(":")) ? 0 : IPV4_PREFIX_BITS, bits = 128 - implied;
    if (text.ptr && !(span_to_int(text, &bits) && bits >= 0 && bits <= 128 - implied))
        return false;
    network->prefix_bits = (unsigned)(implied + bits);
    return true;
}

bool address_is_in_network(const struct network *network, const struct address *address)
{
    for (unsigned bit = 0; bit < network->prefix_bits; bit++)
        if ((network->first.ip.s6_addr[bit / 8] ^ address->ip.s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}
