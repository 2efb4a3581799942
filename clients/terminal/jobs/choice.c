#include "clients/terminal/jobs/choice.h"

#include "clients/terminal/member.h"
#include "streams/jobs/history.h"

json_t *choice_fetch_job(struct api *api, const char *id_or_name, struct error *err)
{
    if (history_is_id(span_of(id_or_name)))
        return api_get(api, err, "/api/v1/jobs/%s", id_or_name);
    json_t *listing = api_get(api, err, "/api/v1/jobs?limit=1&name=%s", id_or_name), *job = NULL;
    const json_t *newest = json_array_get(json_object_get(listing, "jobs"), 0);
    if (newest)
        job = api_get(api, err, "/api/v1/jobs/%s", member_text(newest, "id"));
    else if (listing && id_or_name)
        error_describe(err, &NO_SUCH_PATH, "there is no job '%s'; `stepscope jobs` lists them", id_or_name);
    else if (listing)
        error_describe(err, &NO_SUCH_PATH, "there is no job yet; `stepscope run -- COMMAND` makes one");
    json_decref(listing);
    return job;
}
