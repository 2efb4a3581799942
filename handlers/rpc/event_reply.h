/* Writes debugger.EventReply. With nothing written, a reply is OK and has no command. */
#pragma once

#include "streams/debugger/command.h"

enum event_reply_status { EVENT_REPLY_FAILED = 1, EVENT_REPLY_PENDING = 2 };

void event_reply_status(struct buffer *out, enum event_reply_status status);
void event_reply_version(struct buffer *out, bool is_matched);

/* A command can name a million nodes, so it is written in turns. Begin with only `command` set. */
struct command_writer {
    struct command *command;
    size_t opened_at; /* 0 before the first turn */
    size_t graph;
    size_t cursor;
};

enum outcome event_reply_command(struct buffer *out, struct command_writer *writer);
