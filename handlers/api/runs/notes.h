/* Saving a run's tag and remark, for both APIs. */
#pragma once

#include "handlers/api/runs/lookup.h"

bool notes_check_edit(json_t *edit, struct error *err);

/* It uses the request's state. */
enum outcome notes_save_step(struct request *req, struct run *run, json_t *edit);
