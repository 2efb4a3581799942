/* From a name as a person types it to its node: a path, a full name, or a tail that fits one node. */
#pragma once

#include "base/nearest.h"
#include "streams/inspect/cursors.h"

enum name_tail_fit { FITS_NOT, FITS_AFTER_DOT, FITS_AFTER_SLASH, FITS_WHOLE };

enum name_tail_fit name_tail_fit(struct span path, struct span tail);

/* The best fits of a tail, for telling whether there is just one. Set `tail`, and zero the rest. */
struct fits {
    struct span tail;
    enum name_tail_fit best;
    size_t count;
    struct span shown[3];
};

/* True if the path is, so far, the only one that fits best. */
bool name_offer_fit(struct fits *fits, struct span path);

/* "'x' fits 5 NOUNs: a, b, c, ...". Always false. */
bool name_refuse_fits(const struct fits *fits, const char *noun, struct error *err);

/* Offers a path, judged by as many of its last segments as the wanted name has. */
void name_offer_path(struct nearest *nearest, struct span path);

/* Begin with the first three fields set, and the rest zero. */
struct name_search {
    const struct graph_view *view;
    struct span name;
    bool leaves_only;
    struct graph_ref found;

    enum { SEEKING_EXACT, SEEKING_TAIL, SEEKING_NEAREST, SEEKING_DONE } phase;
    struct cursor cursor;
    struct fits fits;
    struct nearest nearest;
};

enum outcome name_search_step(struct name_search *search);

/* False unless exactly one node was found. */
bool name_search_check(const struct name_search *search, struct error *err);
