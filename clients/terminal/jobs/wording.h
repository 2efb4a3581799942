/* A job's state and times, as people read them. */
#pragma once

#include "clients/terminal/text.h"

enum { WORDING_SIZE = 64 };

/* Each writes into `text`, and returns it. */
const char *wording_of_state(char text[static WORDING_SIZE], const json_t *job);
const char *wording_of_start(char text[static WORDING_SIZE], const json_t *job);
const char *wording_of_duration(char text[static WORDING_SIZE], const json_t *job);

enum style wording_style(const json_t *job);
