/* What MindInsight's routes keep for each session, and how the session's events reach it. */
#pragma once

#include "handlers/mindinsight/debugger/feed.h"
#include "streams/debugger/session.h"

/* The one file that MindInsight's page may download next. */
struct download {
    struct tensor_key key; /* its graph is pinned; NULL if there is no file */
    int64_t rank;
    struct buffer asked_as;
    struct tensor *values; /* NULL until they have come */
    char *path;            /* in their place, a dump's own file */
    struct blob *token;    /* pinned by a reply that is being sent */
};

struct events {
    struct feed feed;
    struct download download;
};

struct events *events_of(struct session *session);

/* With `keeps_token`, that stays to tell when the file has been sent. */
void events_drop_download(struct session *session, bool keeps_token);

/* For struct session_subscriber. */
void events_announce(struct session *session, enum event_kind kind, struct span detail);
void events_take_values(struct session *session, const struct rank *rank, struct tensor_key key,
                        struct tensor *values, const char *path);
