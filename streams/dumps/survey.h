/* Reads every tensor of a dump once, and says what went wrong. It is the work behind `stepscope check`. */
#pragma once

#include "streams/dumps/tally.h"

struct survey;

struct survey *survey_new(const struct dump *dump); /* the dump must outlive it */
void survey_step(struct survey *survey);
void survey_free(struct survey *survey); /* accepts NULL */

const struct tally *survey_tally(const struct survey *survey);
const struct findings *survey_findings(const struct survey *survey); /* once it is done */
