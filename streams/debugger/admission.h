/* What a hello has to do with the other sessions. */
#pragma once

#include "streams/debugger/debugger.h"
#include "streams/debugger/presence.h"

enum { MAX_RANKS_OF_ALL_JOBS = 1 << 18 };

/* The live job of which the caller is a rank, whatever name that has; or NULL. */
struct session *admission_find_launch(const struct debugger *debugger, const struct caller *caller);

/* For a hello to `session`, which may be NULL. The jobs that ended longest ago give up their ranks. */
bool admission_make_room(struct debugger *debugger, const struct session *session,
                         const struct caller *caller, struct error *err);
