/* Which job a gRPC call comes from. */
#pragma once

#include "handlers/app.h"
#include "reactor/call.h"
#include "streams/debugger/debugger.h"
#include "streams/debugger/presence.h"

/* The pointers last until the end of the turn. */
struct sender {
    struct caller caller;
    struct span job_name; /* `ptr` is NULL for MindSpore */
    struct session *session;
    struct rank *rank;
    struct address_text address;
    char name_text[256];
};

static inline struct debugger *sender_debugger(const struct call *call)
{
    return ((const struct app *)call->context)->debugger;
}

/* Reads the call's metadata. `session` is NULL for a name that has none, and `rank` is not looked up. */
bool sender_read(struct sender *sender, struct call *call);

/* The same for a rank that must have said hello. */
bool sender_find(struct sender *sender, struct call *call);

/* What a call that takes several turns keeps of its sender. All zeros is before the first. */
struct sender_mark {
    int64_t session, rank;
    uint64_t job_serial;
    bool is_set;
};

/* Finds `session` and `rank` alone. False if the job has changed since the call's first turn. */
bool sender_follow(struct sender *sender, struct call *call, struct sender_mark *mark);

/* A small message, unpacked into `arena`. NULL, with the call's error set, if it is malformed. */
void *sender_unpack(struct call *call, struct arena *arena, const ProtobufCMessageDescriptor *type,
                    struct span message);

/* The call's state: zeroed at first, and given to `cleanup` when the call ends. */
void *sender_state(struct call *call, size_t size, void (*cleanup)(void *));
