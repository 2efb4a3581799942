/* IP addresses and networks. An IPv4 address is held in its IPv6-mapped form. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/span.h"

struct address {
    struct in6_addr ip;
    uint16_t port;
};

struct network {
    struct address first;
    unsigned prefix_bits; /* of 128 */
};

/* Returned by value, so that it can be written in an argument list. */
struct address_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

struct address address_from_socket(const struct sockaddr_storage *storage);
struct address address_of_socket(int fd); /* our own end */

/* A literal address, with or without IPv6's brackets. */
bool address_parse(struct span text, struct address *address);

bool address_is_loopback(const struct address *address);
bool address_is_any(const struct address *address);

struct address_text address_host(const struct address *address); /* 127.0.0.1 or [::1] */
struct address_text address_with_port(const struct address *address);

/* ADDRESS or ADDRESS/BITS. */
bool address_parse_network(struct span text, struct network *network);
bool address_is_in_network(const struct network *network, const struct address *address);
