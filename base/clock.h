#pragma once

#include <time.h>

static inline double clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Seconds from an arbitrary moment, for durations. */
static inline double clock_steady(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Seconds since 1970, for showing. */
static inline double clock_wall(void)
{
    return clock_read(CLOCK_REALTIME);
}
