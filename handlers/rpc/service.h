/* debugger.EventListener and stepscope.Job. The context is the app. */
#pragma once

#include "reactor/call.h"

extern const struct service DEBUGGER_SERVICE;
