/* Opening a dump, for both APIs. */
#pragma once

#include "handlers/api/sessions/lookup.h"

/* It uses the request's state. Once it is DONE, the request's session is the dump's. */
enum outcome opening_step(struct request *req, struct span folder, bool makes_room);
