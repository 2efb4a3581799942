/* What the explainer's routes share. Their context is the app. */
#pragma once

#include "handlers/mindinsight/dashboard/dashboard.h"
#include "streams/explainer/explanation.h"

#define EXPLAINER_PREFIX "/v1/mindinsight/explainer"

struct explainer_job {
    struct span id;
    const char *folder;
    const struct explanation *explanation; /* pinned */
    double created, updated;
    bool is_loaded;
};

/* Finds the job, and has its file read; the request waits a while for that. On DONE, `job` is filled with
 * what lasts as long as the request. */
enum outcome explainer_job_open(struct request *req, struct span id, struct explainer_job *job);

/* The same for the query's `train_id`. */
enum outcome explainer_job_of_query(struct request *req, struct explainer_job *job);

enum outcome explainer_list_samples(struct request *req); /* its row's `data` says whether with occlusions */
enum outcome explainer_send_picture(struct request *req);
