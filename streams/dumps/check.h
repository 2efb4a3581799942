/* Reads every tensor of a dump once, and says what went wrong. It is the work behind `stepscope check`. */
#pragma once

#include "streams/dumps/progress.h"

struct dump_check;

struct dump_check *dump_check_new(const struct dump *dump); /* the dump must outlive it */
enum outcome dump_check_step(struct dump_check *check);
void dump_check_free(struct dump_check *check); /* accepts NULL */

const struct progress *dump_check_progress(const struct dump_check *check);
const struct findings *dump_check_findings(const struct dump_check *check); /* once it is done */
