/* One request's view of a run's profile folder. The functions that can fail follow turn.h: they may
 * instead have ended the turn. What they return lasts as long as the turn's arena. */
#pragma once

#include "streams/profiler/errors.h"
#include "streams/profiler/store.h"

/* Names in a folder, in byte order, or the numbers of devices. Each ends in NUL. */
struct names {
    VECTOR(struct span) list;
};

/* Set the first four and leave the rest zero. */
struct profile {
    struct turn turn;
    struct store *store;
    const char *base;
    bool follow_links;

    struct span folder; /* relative to the base */
    struct span folder_name;
    const char *inner; /* "FRAMEWORK/" where recent MindSpore keeps the files there, or "" */
    const struct names *files;
    struct sheet *traces; /* the rank, then its file; NULL for a profile of MindSpore's */
};

/* These set what follows the first four, for recordings.h: to the run's own folder, and from there to a
 * subfolder of MindSpore's or to traces, whose paths begin at the run. */
bool profile_enter_run(struct profile *profile, struct span run);
bool profile_enter_folder(struct profile *profile, struct span subfolder);
void profile_enter_traces(struct profile *profile, struct span subfolder, struct sheet *traces);

/* An empty list that is the same on every run. */
struct names *profile_names(struct turn *turn);

/* What is in a subfolder; nothing if there is none. The names of folders end in a slash. */
const struct names *profile_list(struct profile *profile, struct span subfolder);
bool profile_lists(const struct names *names, struct span name);
double profile_modified(struct profile *profile, struct span name); /* 0 if there is no such file */

bool profile_has(const struct profile *profile, const struct file_kind *kind, struct span device);

/* The devices that have a file of one of the kinds, which end with NULL; in numeric order. */
const struct names *profile_devices(struct profile *profile, const struct file_kind *const *kinds);
#define PROFILE_DEVICES(profile, ...) \
    profile_devices(profile, (const struct file_kind *[]){ __VA_ARGS__, NULL })

/* MindInsight's list of devices: those with a profiler_info file, in the order of their text. */
const struct names *profile_device_list(struct profile *profile);

/* The device's file of this kind. If there is none, that is an error of the kind `if_absent`; with NULL, the
 * result is a source that `is_absent`. */
const struct parsed_file *profile_load(struct profile *profile, const struct file_kind *kind,
                                       struct span device, const struct error_kind *if_absent);

/* The first of two kinds that the device has. */
static inline const struct parsed_file *profile_load_either(struct profile *profile,
                                                            const struct file_kind *first,
                                                            const struct file_kind *second,
                                                            struct span device)
{
    return profile_load(profile, profile_has(profile, first, device) ? first : second, device, NULL);
}

/* What the * of a pattern stands for in a name; a NULL `ptr` if the name does not fit. */
struct span profile_match(const char *pattern, struct span name);

static inline int64_t profile_device_number(struct span device)
{
    int64_t number;
    return span_to_int(device, &number) ? number : 0;
}
