/* What Tab offers: commands, flags, filters, files, and names one scope at a time. */
#pragma once

#include "clients/terminal/debug/console.h"

/* Appends to `insertion` what must follow the line as it stands before the cursor. If that is nothing and
 * there are several ways to go on, it appends a list of them to `choices`. */
void completion_of_line(struct console *console, struct span line, struct buffer *insertion,
                        struct buffer *choices);
