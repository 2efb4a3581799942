/* Serves the web page: the built-in one, or the folder given with --ui-dir. */
#pragma once

#include "handlers/api/routes.h"

bool page_check_folder(const char *folder, struct error *err); /* accepts NULL */
