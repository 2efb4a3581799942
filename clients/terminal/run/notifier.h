/* Runs the user's command for each new error or warning, one at a time, with the finding on its standard
 * input. Nothing of a finding goes into a command line, and the job never waits for the command. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <sys/types.h>

/* Set the first two, and leave the rest zero. */
struct notifier {
    char *command; /* for /bin/sh, or NULL; owned */
    json_t *job;   /* its id and name; owned */
    json_t *told;  /* the level of each finding, by id */
    json_t *queue;
    pid_t pid;
    double deadline;
    bool has_complained;
};

/* A warning that has become an error is new again. */
void notifier_offer(struct notifier *notifier, const json_t *finding);

void notifier_attend(struct notifier *notifier); /* often; it does not block */
void notifier_close(struct notifier *notifier);  /* waits a little for what is left */
