/* Signals as something to poll for, so that no wait can miss one. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* From now on the signal only leaves a note. Interrupted system calls are restarted. */
void signals_catch(int number);

/* One that is ignored, as under nohup, stays so, and for a child as well. */
void signals_catch_unless_ignored(int number);

/* Readable while a note may be waiting. -1, which poll skips, until a signal is caught. */
int signals_descriptor(void);

/* Empties the descriptor. Call it after a poll and before looking at the notes. */
void signals_drain(void);

bool signals_pending(int number);

/* Removes the note, and says whether there was one. */
bool signals_take(int number);

/* Whether the last such signal came from the terminal, which sends it to a whole process group. */
bool signals_came_from_terminal(int number);
