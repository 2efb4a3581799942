/* Reading a line at a terminal, with libedit: editing, a history that lasts, and Tab. */
#pragma once

#include "base/buffer.h"

struct editor_hooks {
    void *context;
    /* Returns once there is a key to read, or false to give the line up. */
    bool (*await_key)(void *context);
    void (*complete)(void *context, struct span line, struct buffer *insertion, struct buffer *choices);
};

struct editor;

struct editor *editor_new(const char *prompt, struct editor_hooks hooks);
void editor_free(struct editor *editor);

enum editor_result { EDITOR_LINE, EDITOR_GIVEN_UP, EDITOR_END };

/* The line lasts until the next call. */
enum editor_result editor_read(struct editor *editor, struct span *line);

/* These two are for `await_key`. */

/* Prints text (see text.h) above the line that is being edited, and frees it. */
void editor_interject(struct editor *editor, struct buffer *text);

/* Follows a change of the terminal's size, and a return from Ctrl-Z. */
void editor_attend(struct editor *editor);
