/* Keeps the job in the history: makes its folder, writes our own status there, and trims the rest.
 * Trouble with any of that costs one warning. */
#pragma once

#include "base/options.h"
#include "clients/terminal/run/report.h"
#include "clients/terminal/service.h"

struct keeper {
    struct history history;
    struct arena arena;
    char id[JOB_ID_SIZE]; /* empty if no history is kept */
    const char *folder;   /* the job's; NULL if it has none on this machine */
    bool is_elsewhere;    /* than where `stepscope show` would look */
    int lock;
    struct api *mirror;          /* a server that cannot see the folder, or NULL */
    bool is_guest, keeps_status; /* of another machine's job, whose `run` has the say in a shared folder */
    bool has_complained;
    double written_at, trimmed_at;
};

/* Each may be NULL. False only for a bad size. */
bool keeper_open(struct keeper *keeper, const char *workspace, const char *size, struct error *err);

/* With `may_adopt`, a server of ours on this machine decides where the history is, and how large. */
void keeper_begin(struct keeper *keeper, struct service *service, bool may_adopt);

/* Fills the heading of the report, and writes it. */
void keeper_describe(struct keeper *keeper, struct report *report, const char *name,
                     const word_list *command);

/* Our ranks have turned out to be part of that job, which began on another machine. */
void keeper_join(struct keeper *keeper, const struct report *report, const char *id);

/* Replaces the status file of a process that cannot do so itself. */
void keeper_write(struct keeper *keeper, const char *name, struct span text);

void keeper_attend(struct keeper *keeper, const struct report *report); /* often */
void keeper_complain(struct keeper *keeper, const char *trouble);
void keeper_end(struct keeper *keeper, const struct report *report);

/* The line that says how to see the job again. */
void keeper_describe_command(const struct keeper *keeper, struct buffer *out);

void keeper_close(struct keeper *keeper);
