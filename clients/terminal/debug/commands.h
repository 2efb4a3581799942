/* The prompt's commands, and running them. Each is defined in the file of its subject. */
#pragma once

#include "base/nearest.h"
#include "clients/terminal/debug/call.h"

extern const struct command RUN, CONTINUE, SKIP, NEXT, PAUSE, GOTO, DETACH, KILL; /* stepping.c */
extern const struct command WATCH, UNWATCH, HITS, RECHECK;                        /* watching.c */
extern const struct command WHY, FINDINGS;                                        /* why.c */
extern const struct command LIST_TENSORS;                                         /* listing.c */
extern const struct command NODE_INFO, LIST_INPUTS, LIST_OUTPUTS;                 /* nodes.c */
extern const struct command PRINT_TENSOR, PRINT_FEED, EVAL, DIFF, PRINT_ELEMENT;  /* tensors.c */
extern const struct command LIST_SOURCE, PRINT_SOURCE;                            /* sources.c */
extern const struct command RUN_INFO, SESSION, RANK, STACKS, GRAPH;               /* places.c */
extern const struct command VARIABLES;                                            /* variables.c */
extern const struct command PRINT_PYTHON, PDB, SAVE;                              /* python.c */
extern const struct command PROFILE;                                              /* profiling.c */
extern const struct command HELP, CONFIG, SEARCH, QUIT;                           /* help.c */

/* In the order of the help; ends with NULL. */
extern const struct command *const COMMANDS[];

/* By name or alias; NULL with the nearest names in `err`. */
const struct command *command_find(struct span name, struct error *err);

const struct option_row *command_find_flag(const struct command *command, const char *word); /* or NULL */

/* Runs each command of the line, and prints what it gives. */
void commands_run_line(struct console *console, struct span line);

/* The nodes that are the step's inputs, as a reply of the nodes route. */
json_t *tensors_fetch_feeds(struct call *call);

extern const struct option_table SETTINGS; /* the rows of struct config */
void help_reset_config(struct config *config);
