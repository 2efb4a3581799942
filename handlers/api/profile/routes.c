/* Our own routes, which serve every kind of profile in one shape. */
#include "handlers/api/routes.h"

#include "handlers/api/profile/view.h"
#include "streams/jobs/mirror.h"

enum { MAX_ROWS = 10000, MAX_WIDTH = 8192 };

/* A job's traces are in its own folder of the history, whichever attempt recorded them. */
static bool enter_history(struct request *req, struct profile *profile)
{
    const struct app *app = req->context;
    char **real = TURN_STATE(&profile->turn, char *);
    if (!*real && !(*real = realpath(app->mirror->history.folder, NULL)))
        return error_set(&req->error, &PROFILE_NO_RUN, "the history has no jobs");
    if (profile->base != *real)
        arena_own(&req->arena, real);
    profile->base = *real;
    profile->follow_links = false;
    return true;
}

const struct recordings *view_open(struct request *req, struct profile *profile, const char *run,
                                   const char *recording)
{
    struct span path = parameter_text(req, run), rest = path;
    struct span asked = parameter_text(req, recording);
    if (span_skip(&rest, SPAN(JOB_PREFIX)) && history_is_id(rest = span_cut(&rest, ':')))
        return enter_history(req, profile) ? recordings_open(profile, rest, asked) : NULL;
    if (profile_request_is_relative(path))
        return recordings_open(profile, profile_request_locate(req, profile, path), asked);
    return error_null(&req->error, &BAD_VALUE, "'%s' must be a path inside the base folder", run);
}

bool view_choose_device(struct profile *profile, struct span asked, struct span *device)
{
    const struct names *ids = device_ids(profile);
    if (!ids)
        return false;
    *device = asked.len ? asked : ids->list.count ? ids->list.items[0] : SPAN("0");
    bool is_known = !asked.len || VECTOR_ANY(id, &ids->list, span_equal(*id, asked));
    return is_known || error_set(profile->turn.err, &BAD_VALUE, "the profile has no device '%s'", asked.ptr);
}

static bool open_and_reply(struct profile_request *self)
{
    profile_reply *reply = *(profile_reply *const *)self->req->route->data;
    return (self->recordings = view_open(self->req, &self->profile, "run", "recording")) &&
           (reply == view_overview ||
            view_choose_device(&self->profile, parameter_text(self->req, "device"), &self->device)) &&
           profile_request_object(self, reply);
}

static enum outcome serve(struct request *req)
{
    return profile_request_serve(req, open_and_reply);
}

/* clang-format off */
#define VIEW(function) .data = &(profile_reply *const){ function }
#define DEVICE_ROW { "device", TAKES_TEXT, NULL, "One of the profile's `devices`; by default the first." }
#define VIEW_ROW   { "view", TAKES_TEXT, NULL, "One of `views`; by default the first." }
#define LIMIT_ROW  { "limit", TAKES_INTEGER, "100", "The most rows.", 1, MAX_ROWS }
#define WIDTH_ROW  { "width", TAKES_INTEGER, "1000", "The width of the drawing, in pixels.", 1, MAX_WIDTH }

static const struct parameter run_rows[] = {
    RUN_ROW,
    { "recording", TAKES_TEXT, NULL, "One of the run's `recordings`; by default the first that can be read." },
    { 0 },
};

static const struct route routes[] = {
    { HTTP_GET, "", serve, "Describes a run's profile, and each of its devices.",
      "kind folder recording revision recordings unread devices slowest", VIEW(view_overview) },
    { HTTP_GET, "/steps", serve, "Gives the times of each step.", "steps", PARAMETERS(DEVICE_ROW), VIEW(view_steps) },
    { HTTP_GET, "/operators", serve, "Gives a table of operators.", "view views sort columns rows total",
      PARAMETERS(DEVICE_ROW, VIEW_ROW,
                 { "search", TAKES_TEXT, NULL, "Text in an operator's name, in any case." },
                 { "sort", TAKES_TEXT, NULL, "A column; by default the view's main time." },
                 { "order", TAKES_CHOICE, "descending|ascending", "The direction of the sort." },
                 OFFSET_ROW, LIMIT_ROW),
      VIEW(view_operators) },
    { HTTP_GET, "/comparison", serve, "Says which phases and operators differ from those of a base profile.",
      "base device view views by columns rows total",
      PARAMETERS(DEVICE_ROW, { "base_run", TAKES_TEXT, NULL, "The run to compare with; by default the same." },
                 { "base_recording", TAKES_TEXT, NULL, "One of its `recordings`; by default the first." },
                 { "base_device", TAKES_TEXT, NULL, "One of its `devices`; by default the same, or else the first." },
                 VIEW_ROW, { "by", TAKES_TEXT, NULL, "One of `columns`; by default the time in one step." }, LIMIT_ROW),
      VIEW(view_comparison) },
    { HTTP_GET, "/memory", serve, "Gives a curve for each pool of memory.", "pools",
      PARAMETERS(DEVICE_ROW, WIDTH_ROW), VIEW(view_memory) },
    { HTTP_GET, "/holders", serve, "Says what holds a trace's memory at one moment.",
      "pool at_us bytes earlier_bytes holders total",
      PARAMETERS(DEVICE_ROW, { "pool", TAKES_TEXT, NULL, "A pool's name; by default the fullest accelerator, or the host." },
                 { "at", TAKES_TEXT, "peak", "`peak`, `end`, or µs from the first event." }, LIMIT_ROW),
      VIEW(view_holders) },
    { HTTP_GET, "/timeline", serve, "Gives the bars in a window of time.", "start end duration events tracks",
      PARAMETERS(DEVICE_ROW, { "start", TAKES_NUMBER, "0", "In µs from the first event." },
                 { "end", TAKES_NUMBER, NULL, "Likewise; by default the last event's." }, WIDTH_ROW),
      VIEW(view_timeline) },
    { HTTP_GET, "/events", serve, "Finds events in the whole timeline, the longest first.", "events total",
      PARAMETERS(DEVICE_ROW, { "search", TAKES_TEXT, REQUIRED, "Text in an event's name, in any case." }, LIMIT_ROW),
      VIEW(view_events) },
    { HTTP_GET, "/advice", serve, "Says what to try, the weightiest first.", "advice", PARAMETERS(DEVICE_ROW),
      VIEW(view_advice) },
};
/* clang-format on */

const struct route_table PROFILE_ROUTES = { "/api/v1/profile", ROUTES(routes), "Profiles", run_rows };
