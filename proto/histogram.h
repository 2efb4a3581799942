/* A logged histogram, from any of the three messages that can hold one. */
#pragma once

#include "proto/event.h"

#define HISTOGRAM_MAX_BUCKETS 20000

struct histogram_bucket {
    double left, width, count;
};

/* Start with all zeros, and free `buckets` afterwards. */
struct histogram {
    double min, max;
    VECTOR(struct histogram_bucket) buckets;
};

/* Replaces the histogram's content. `form` is FORM_HISTOGRAM, FORM_TF_HISTOGRAM or FORM_TF_TENSOR. */
bool histogram_decode(struct histogram *histogram, enum value_form form, struct span bytes);
