/* The operators of one step on several devices, on one clock. The function follows turn.h. */
#pragma once

#include "streams/profiler/profile.h"

enum { MAREY_NAME, MAREY_START, MAREY_END, MAREY_LENGTH, MAREY_WIDTH };

struct marey_device {
    struct span id;
    struct sheet *operators;
    size_t next_in_group; /* 0 after the last */
    bool leads_group;
};

/* A group is the devices that take part in one AllReduce, by whose end their clocks are aligned. */
struct marey {
    struct marey_device *devices; /* those that have a timeline, as they were asked for */
    size_t count;
    double first, last; /* of all their operators in the step; both 0 if there are none */
    bool has_operators;
};

const struct marey *marey_align(struct profile *profile, const struct names *devices, struct span step);
