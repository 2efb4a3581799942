/* Which user of this machine is at the other end of a connection. */
#pragma once

#include <stdbool.h>

/* False if it is another user or another machine, if that end has closed, or if the kernel does not say. */
bool peer_is_own_user(int fd);

/* Whether the kernel says at all. Some sandboxes have no sock_diag. */
bool peer_can_be_known(void);
