/* Hyperparameters from YAML, JSON or bare text. The result is a flat object, in which nested names are joined
 * with slashes, as Lightning joins them for TensorBoard. Numbers and text are as proto/lineage.h has them. */
#pragma once

#include <jansson.h>

#include "proto/record.h"

#define HPARAMS_MAX_BYTES MIB

/* NULL, with the fault noted, if it is no YAML or no mapping. An empty document has no members. */
json_t *hparams_from_yaml(struct span text, struct damage *damage);
json_t *hparams_from_json(struct span text); /* NULL unless it is an object */

/* A number, a boolean or null where Python or YAML would write one so, and else the text. */
json_t *hparams_value(struct span text);

/* Takes the value over. The name may be any bytes. */
void hparams_set(json_t *object, struct span name, json_t *value);
