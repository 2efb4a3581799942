/* The routes of docs/api/inspection.md. */
#pragma once

#include "handlers/app.h"

extern const struct part INSPECT_PART;
