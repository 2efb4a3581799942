#include "streams/debugger/admission.h"

struct session *admission_find_launch(const struct debugger *debugger, const struct caller *caller)
{
    return VECTOR_FIND_POINTER(session, &debugger->sessions,
                               caller->launch && !(*session)->ending &&
                                   presence_is_further_rank(*session, caller));
}

bool admission_make_room(struct debugger *debugger, const struct session *session,
                         const struct caller *caller, struct error *err)
{
    for (;;) {
        size_t total = (size_t)caller->world_size;
        struct session *oldest = NULL;
        VECTOR_FOREACH (each, &debugger->sessions) {
            size_t count = *each == session ? 0 : (*each)->world.ranks.count;
            total += count;
            if (count > 1 && (*each)->ending && (!oldest || (*each)->ended_at < oldest->ended_at))
                oldest = *each;
        }
        if (total <= MAX_RANKS_OF_ALL_JOBS)
            return true;
        if (!oldest)
            return error_set(err, &OVER_LIMIT, "all live jobs together have at most %d ranks",
                             MAX_RANKS_OF_ALL_JOBS);
        debugger_remove(debugger, oldest);
    }
}
