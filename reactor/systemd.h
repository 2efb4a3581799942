/* The service manager's protocols, without libsystemd and its seven shared objects. */
#pragma once

#include "reactor/loop.h"

/* The activated socket of that name, or -1. Sockets with other names are taken by `position`. */
int systemd_socket(const char *name, int position);

/* Sends "READY=1" or the like. Does nothing without a service manager. */
void systemd_notify(const char *state);

/* Reports the loop alive for as long as it turns. NULL if no watchdog was asked for. */
struct alarm *systemd_watchdog_start(struct loop *loop);
