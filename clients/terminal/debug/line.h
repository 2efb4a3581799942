/* The syntax of the prompt. Blanks separate words and `;` commands, except inside quotes, backticks and
 * brackets. Quotes are dropped; backticks and brackets stay. A last `> FILE` sends the output there too. */
#pragma once

#include "base/arena.h"
#include "base/options.h"

/* Removes and returns the first command. `rest->ptr` is NULL after the last. */
struct span line_next_command(struct span *rest);

struct words {
    word_list list;       /* free it, even after a failure; its text is in the arena */
    const char *redirect; /* or NULL */
};

/* In an expression, `>` compares unless what follows it can only be a file's name. */
bool line_split(struct span command, bool is_expression, struct arena *arena, struct words *words,
                struct error *err);

/* The first word, without parsing the rest. */
struct span line_first_word(struct span command);
