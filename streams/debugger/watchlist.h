/* A session's watchpoints. Changes gather here, and reach the job with the next run or recheck. */
#pragma once

#include "streams/debugger/session.h"

enum { MAX_WATCHPOINTS = 1000, MAX_WATCH_EDITS = 200000 };

bool watchlist_is_available(const struct session *session, const struct catalogue_entry *entry);
struct watchpoint *watchlist_find(const struct session *session, int64_t id); /* or NULL */
bool watchlist_has_enabled(const struct session *session);

/* Gives it the next id unless it has one. Follow with watchlist_note_change to have it sent. */
struct watchpoint *watchlist_add(struct session *session, struct watch_spec spec, struct error *err);
void watchlist_note_change(struct session *session, const struct watchpoint *watchpoint);
void watchlist_delete(struct session *session, struct watchpoint *watchpoint);

/* Someone has changed a watchpoint, so a recheck may find something new. */
void watchlist_enable_recheck(struct session *session);

/* Answers the offer of recommended watchpoints. Those created are the last of `session->watchpoints`. */
bool watchlist_recommend(struct session *session, bool is_accepted, struct error *err);

/* To a session that has neither watchpoints nor graphs yet. */
void watchlist_hand_over(struct session *from, struct session *to);

/* For the rest of streams/debugger/. */

void watchlist_send_changes(struct session *session);
void watchlist_reach_graph(struct session *session, const struct rank *rank, struct graph *graph);
void watchlist_resend(struct session *session, struct rank *rank); /* ahead of whatever is queued */
void watchlist_drop_temporary(struct session *session, bool only_if_sent);
void watchlist_await_next_job(struct session *session);
void watchlist_clear(struct session *session);
