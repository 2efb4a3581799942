/* Which folders are parts of a run further up, as their writers mean them. docs/logs.md lists them. */
#pragma once

#include "streams/runs/folder.h"

/* What a folder's name and place say that it may be. */
enum folder_part joining_part_of(const struct folder *folder);

/* The folder whose run has this one's files, by the tree as it is now. Usually that is itself. */
struct folder *joining_host_of(struct folder *folder);

/* The runs of Keras's two folders in it. False unless it has both. */
bool joining_find_halves(const struct folder *folder, struct run *halves[RUN_HALVES]);

/* One of the run's files from add_hparams that tells of another trial than its neighbour does, or NULL. */
const struct log_file *joining_find_other_trial(const struct run *run);
