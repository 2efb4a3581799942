/* Python's options -I, -E and -S keep our hook out. */
#pragma once

#include "base/options.h"

/* Says so if the command has one of them: among its words, in a shell's text, or in its `#!` line. */
void isolation_warn(const word_list *command);
