/* The folder where each watched process leaves its status: steps, findings and how it ended. Through it
 * they reach us whatever becomes of the server. clients/python/src/stepscope/transport/mailbox.py writes it.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/span.h"

struct mailbox {
    char *folder;
    int lock; /* held until we end, however we do: that is how a process learns that we have gone */
};

bool mailbox_open(struct mailbox *mailbox, const char *parent, struct error *err);

/* Gives `take` each status file that has come since the last call. */
void mailbox_take(const struct mailbox *mailbox, void (*take)(void *, const char *name, struct span text),
                  void *subject);

/* Leaves JSON for the job's processes, as NAME.json. They do without one that could not be written. */
void mailbox_leave(const struct mailbox *mailbox, const char *name, const json_t *content);

void mailbox_close(struct mailbox *mailbox);
