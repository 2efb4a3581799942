/* One command at the prompt: its row in the table, and one use of it. */
#pragma once

#include "base/arena.h"
#include "base/options.h"
#include "clients/terminal/debug/console.h"

struct call {
    struct console *console;
    struct remote *remote;
    const void *flags; /* the command's own struct, filled from its option rows */
    word_list operands;
    const char *graph;  /* the chosen one at first */
    bool is_for_screen; /* a person reads the output now, so long lists may be cut */

    struct arena arena;
    struct buffer out; /* for people */
    json_t *result;    /* for --json; owned */
    struct error err;
};

/* What a command needs before it runs. Each includes those above it. */
enum need { NEEDS_NOTHING, NEEDS_SERVER, NEEDS_SESSION, NEEDS_STOP };

enum operand_kind {
    OPERAND_NONE,
    OPERAND_NODE,
    OPERAND_FEED,
    OPERAND_EXPRESSION,
    OPERAND_FILTER, /* and nodes after it */
    OPERAND_SOURCE,
    OPERAND_COMMAND,
    OPERAND_GRAPH,
    OPERAND_SESSION,
    OPERAND_SETTING,
};

#define ANY_NUMBER SIZE_MAX

enum { ALL_ROWS = 1000000 }; /* the most that the server lists at once */

struct command {
    const char *name, *alias;
    const char *operands; /* as the help shows them */
    const char *summary;
    bool (*run)(struct call *); /* false with `err` set */
    enum need need;
    enum operand_kind completes;
    size_t least, most; /* operands */
    struct flag_table {
        const struct option_row *rows;
        size_t count, struct_size;
    } flags;
    const char *details;
};

#define FLAG_TABLE(rows, type)             \
    {                                      \
        rows, COUNT_OF(rows), sizeof(type) \
    }

/* A command line that is wrong in itself, whatever the job's state. */
extern const struct error_kind WRONG_USAGE;

static inline const char *call_operand(const struct call *call, size_t index)
{
    return index < call->operands.count ? call->operands.items[index] : NULL;
}

struct call call_begin(struct console *console);
void call_end(struct call *call);

/* The check behind NEEDS_STOP, for a command that needs it only at times. */
bool call_require_stop(struct call *call);

bool call_operand_int(struct call *call, size_t index, const char *what, long long *value);

/* Gives `json` back, and releases it when the call ends. Accepts NULL. */
json_t *call_keep(struct call *call, json_t *json);

/* Starts the target of one of the session's routes, on the chosen rank and graph. More "&name=%s" follow. */
struct buffer call_target(const struct call *call, const char *route);

/* The reply lasts as long as the call. NULL with `err` set. */
PRINTF_LIKE(3, 4) json_t *call_get(struct call *call, const char *route, const char *more, ...);
json_t *call_get_target(struct call *call, struct buffer *target);

/* Up to `limit` hits of a rank, as one reply. `watchpoint` is 0 for all. */
json_t *call_get_hits(struct call *call, long long rank, long long watchpoint, long long limit);

/* Makes `json` the result without taking it over. False if it is NULL, so that a fetch can be passed in. */
bool call_answer(struct call *call, json_t *json);

/* How many rows of a long list to fetch. */
long long call_row_limit(const struct call *call, bool wants_all);

/* "... and 12 more; -a lists all", if `shown` is less than `total`. */
void call_note_cut(struct call *call, long long shown, long long total);

/* With ~/ expanded, as no shell has seen it. */
const char *call_path(struct call *call, const char *typed);
