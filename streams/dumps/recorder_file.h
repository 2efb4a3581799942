/* The flight recorder that `stepscope run` saves with a dump, as recorder.csv. */
#pragma once

#include "proto/csv.h"
#include "streams/debugger/recorder.h"

/* Takes the current row. The first is the heading: "step", and the names of the series. */
bool recorder_file_add_row(struct recorder *recorder, const struct csv *csv, struct error *err);
