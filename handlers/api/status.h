/* What the server says of itself: its configuration, health and routes, and signing in to it. */
#pragma once

#include "handlers/app.h"

extern const struct part STATUS_PART;
