/* Stays beside a job until its process ends: tells what is found, and announces each pause. The job itself
 * decides what a hit does, so nothing waits for us. */
#pragma once

#include "clients/terminal/remote.h"
#include "clients/terminal/run/crashes.h"
#include "clients/terminal/run/keeper.h"
#include "clients/terminal/run/mailbox.h"
#include "clients/terminal/run/notifier.h"

struct follower {
    struct remote *remote;
    struct child *child;
    struct report *report;
    struct keeper *keeper;
    struct notifier *notifier;
    const struct mailbox *mailbox;
    const char *name;
    const char *token_file; /* of a private server that has a token */
    bool opens_prompt;
    bool is_reproducing; /* then the job must not train on unwatched, and nobody is notified */
    struct crashes crashes;

    /* The rest begins as zeros. */
    json_t *predecessor; /* the session of the last job of this name, until ours replaces it */
    json_t *told;        /* findings */
    json_t *stops;       /* by the name of each session, as far as we have announced them */
    long long listed_revision, listed_count; /* of the session, when its findings were fetched */
    bool has_lost_server, has_mail;
    long long ended_step; /* at which a process was ended for a hit */
    double kill_time;     /* when a job that goes on after we ended a process for a hit gets SIGTERM */
    bool has_killed, has_met_deadlock;
};

void follow(struct follower *follower);
