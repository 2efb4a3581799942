/* Serves the web page: the built-in one, or the folder given with --ui-dir. */
#pragma once

#include "handlers/app.h"

extern const struct part PAGE_PART;
