/* MindInsight's debugger errors. */
#pragma once

#include "base/error.h"

extern const struct error_kind DEBUGGER_WRONG_TYPE;
extern const struct error_kind DEBUGGER_BAD_VALUE;
extern const struct error_kind CONDITION_UNAVAILABLE;
extern const struct error_kind DEBUGGER_NO_NODE;
extern const struct error_kind DEBUGGER_NO_GRAPH; /* for most routes, an unknown node too */
extern const struct error_kind CANNOT_CREATE_WATCHPOINT;
extern const struct error_kind CANNOT_UPDATE_WATCHPOINT;
extern const struct error_kind CANNOT_DELETE_WATCHPOINT;
extern const struct error_kind CANNOT_CONTINUE;
extern const struct error_kind CANNOT_PAUSE;
extern const struct error_kind CANNOT_COMPARE;
extern const struct error_kind CANNOT_RECHECK;
extern const struct error_kind CANNOT_SHOW_TENSOR_GRAPH;
extern const struct error_kind CANNOT_SHOW_TENSOR_HITS;
extern const struct error_kind ALREADY_RECOMMENDED;
extern const struct error_kind TOO_MANY_SESSIONS;
extern const struct error_kind NO_SUCH_SESSION;
extern const struct error_kind DEBUGGER_OFF;
extern const struct error_kind DOWNLOAD_UNDER_WAY;
extern const struct error_kind NO_SUCH_DOWNLOAD;
