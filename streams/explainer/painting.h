/* The pictures that explain a prediction, made from those that the explainer saved. */
#pragma once

#include "proto/picture.h"
#include "streams/explainer/explanation.h"

/* Each fills `result`, whose pixels are the caller's to release, after a failure too. */

/* A heat map in colour, and the more opaque the hotter. */
struct picture_task *painting_overlay(struct picture *result, const struct picture *heatmap);

/* The original inside the layer's boxes, and elsewhere blurred, dark and grey. */
struct picture_task *painting_outcome(struct picture *result, const struct picture *original,
                                      const struct occlusion_layer *layer, double blur_deviation);

/* The deviation that a mask such as "gaussian:10" names. */
bool painting_parse_mask(struct span mask, double *blur_deviation);
