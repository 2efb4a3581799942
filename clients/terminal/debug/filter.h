/* Filters, which are watchpoint conditions as typed at the prompt, and the watchpoints made from them.
 *
 *     has_inf_or_nan    too_large=100    range:start=-1,end=1,percentage_lt=50    gradient_vanishing=1e-9 */
#pragma once

#include "clients/terminal/debug/call.h"

/* The short names. Any id from the server's catalogue of conditions is a filter too. */
struct filter_alias {
    const char *name, *condition;
    const char *parameter; /* that NAME=VALUE sets */
    const char *example, *help;
};

extern const struct filter_alias FILTER_ALIASES[]; /* ends with a NULL name */

/* The conditions that the session offers now. The array lasts as long as the call. */
json_t *filter_catalogue(struct call *call);

/* The "condition" of a create-watchpoint request, which the caller owns. */
json_t *filter_parse(const char *text, const json_t *catalogue, struct error *err);

/* Which of its usual nodes a watchpoint covers. All NULL is all of them. */
struct selection {
    const char *name_regex, *type_regex, *dtype_regex, *exclude_regex;
    const char *const *nodes; /* leaves or scopes */
    size_t node_count;
};

/* Creates a watchpoint on every rank. */
bool filter_watch(struct call *call, const char *filter, const struct selection *selection, long long *id);

/* With 0, all of them. */
bool filter_unwatch(struct remote *remote, long long id, struct error *err);

/* Removes a temporary watchpoint whatever has happened since, and leaves the call's error as it is. */
void filter_discard(struct call *call, long long id);
