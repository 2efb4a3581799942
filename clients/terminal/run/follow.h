/* Follows a job's session until its process ends: tells what is found, and acts on each stop. */
#pragma once

#include "clients/terminal/remote.h"
#include "clients/terminal/run/child.h"
#include "clients/terminal/run/report.h"

enum on_hit { ON_HIT_PAUSE, ON_HIT_EXIT, ON_HIT_CONTINUE };

struct follower {
    struct remote *remote;
    struct child *child;
    struct report *report;
    enum on_hit on_hit;
    bool opens_prompt;
    bool server_may_return;
    json_t *predecessor; /* the session of the last job of this name, until ours replaces it; owned */

    /* The rest begins as zeros. */
    bool attached;
    bool lost_server;
    long long stops, finding_count, graph_revision; /* of the session, as far as we have dealt with it */
    long long untold_at_step;                       /* where findings turned up that wait for their stop */
    double kill_time;                               /* when a job that was told to exit gets SIGTERM */
};

void follow(struct follower *follower);
