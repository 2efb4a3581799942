#pragma once

#include "handlers/app.h"

extern const struct part DEBUGGER_PART;
