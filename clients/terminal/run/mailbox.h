/* The folder where each watched process leaves its status: steps, findings and how it ended. Through it
 * they reach us whatever becomes of the server. clients/python/src/stepscope/transport/mailbox.py writes it.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct mailbox {
    char *folder;
    int lock; /* held until we end, however we do: that is how a process learns that we have gone */
};

bool mailbox_open(struct mailbox *mailbox, const char *parent, struct error *err);

/* The statuses that have come since the last call, by process. The caller owns the object. */
json_t *mailbox_take(const struct mailbox *mailbox);

void mailbox_close(struct mailbox *mailbox);
