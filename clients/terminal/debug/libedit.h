/* libedit, loaded when a prompt needs it. Linked in, it and the three libraries below it would be a
 * seventh of an idle server's memory. The wheel, which can count on no system package, does link it in. */
#pragma once

#include <histedit.h>

#include "base/error.h"

/* clang-format off */
#define LIBEDIT_FUNCTIONS(each) \
    each(el_cursor) each(el_deletestr) each(el_end) each(el_get) each(el_gets) each(el_init) each(el_insertstr) \
    each(el_line) each(el_resize) each(el_set) each(el_source) each(el_wset) \
    each(history) each(history_end) each(history_init)
/* clang-format on */

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here
#define LIBEDIT_POINTER(name) __typeof__(name) *name;

extern struct libedit {
    LIBEDIT_FUNCTIONS(LIBEDIT_POINTER)
} libedit;

bool libedit_load(struct error *err);
