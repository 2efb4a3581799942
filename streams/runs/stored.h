/* Samples whose content is on disk, copied out of their tag for a reader that takes several turns. */
#pragma once

#include "proto/anf_tensor.h"
#include "proto/histogram.h"
#include "streams/runs/fetch.h"
#include "streams/runs/tag.h"
#include "streams/tensor/tensor.h"

struct stored {
    size_t id; /* its index in the tag's `places` */
    int64_t step;
    double time;
    enum value_form form;
    struct fetch fetch; /* ended by the arena */
};

struct stored_list {
    struct stored *items;
    size_t count, at; /* `at` is for whoever goes through them */
};

struct stored stored_of(const struct tag *tag, struct sample sample);

/* Room for `count` of them, to be added with `list->items[list->count++] = stored_of(...)`. */
struct stored_list *stored_list_new(struct arena *arena, size_t count);

/* Item `index` of a list of at most `limit` samples: evenly spaced, with the first and the last. */
struct sample stored_pick(const struct tag *tag, size_t limit, size_t index);

/* All the items of such a list. */
struct stored_list *stored_list_of(struct arena *arena, const struct tag *tag, size_t limit);

enum outcome stored_histogram_step(struct stored *stored, struct histogram *histogram, struct error *err);

/* Turns a summary's TensorProto into a tensor of floats. All zeros is ready to begin. */
struct tensor_load {
    struct tensor *tensor; /* the result */
    struct anf_tensor source;
    struct blob *values;
    struct stats stats;
};

/* Give it the same bytes each turn. Once done, it stays so. */
enum outcome stored_tensor_step(struct tensor_load *load, struct span bytes, struct error *err);

/* The same for bytes that are on disk, which it drops again once it is done. */
enum outcome stored_tensor_fetch(struct tensor_load *load, struct fetch *fetch, struct error *err);

void stored_tensor_clear(void *subject); /* a struct tensor_load, so that an arena can defer it */
