/* Explaining a stop: from a bad tensor back to where it went bad. */
#pragma once

#include "clients/terminal/debug/call.h"

/* The origin of the first hit, without the way there. */
bool why_summarise_hits(struct call *call);

/* What to type next about a finding. */
void why_suggest(struct buffer *out, const json_t *finding);
