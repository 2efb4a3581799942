/* The routes that check a dump, and compare two. */
#pragma once

#include "handlers/app.h"

extern const struct part DUMP_ANALYSIS_PART;
