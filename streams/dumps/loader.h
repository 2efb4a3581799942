/* Reads an open dump's graphs, run histories and iteration folders, a little at a time. What is damaged is
 * skipped. */
#pragma once

#include "streams/dumps/dump.h"

struct dump_loader;

/* `max_nodes` is for each rank's graphs together. */
struct dump_loader *dump_loader_new(struct dump *dump, size_t max_nodes);
enum outcome dump_loader_step(struct dump_loader *loader); /* FAILED if there are more */
void dump_loader_free(struct dump_loader *loader);         /* accepts NULL */
