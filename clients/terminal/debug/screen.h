/* The terminal's size, and paging. */
#pragma once

#include "base/buffer.h"

/* 100 where the output is no terminal, unless COLUMNS is set. */
size_t screen_columns(void);

/* Whether the locale lets us draw with more than ASCII. */
bool screen_has_unicode(void);

/* Prints text (see text.h) a screenful at a time, until the reader has had enough, and frees it. */
bool screen_page(struct buffer *text);
