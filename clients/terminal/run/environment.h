/* What the job is told, through its environment. clients/python reads it. */
#pragma once

#include "clients/terminal/service.h"

struct job_settings {
    const char *name, *on_hit, *fail_on, *dump, *dump_steps; /* each may be NULL */
    const char *mailbox, *id, *history;
    const char *reproduce; /* the folder of a saved step, or NULL */
    uint64_t history_size;
    int64_t max_skips; /* 0 if it was not given */
    bool offers_history, wait, has_watchpoints, is_at_terminal;
};

/* Refuses at once what the job would refuse only after its imports. */
bool environment_check(const struct job_settings *settings, struct error *err);

/* Sets the variables in our own environment, for the job to inherit. */
bool environment_prepare(const struct job_settings *settings, struct service *service, struct error *err);
