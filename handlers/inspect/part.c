#include "handlers/inspect/part.h"

#include "handlers/inspect/plans.h"

static const struct route routes[] = {
    { HTTP_GET, "/nodes", inquiry_serve, .data = &NODES_PLAN },
    { HTTP_GET, "/completions", inquiry_serve, .data = &COMPLETIONS_PLAN },
    { HTTP_GET, "/scope", inquiry_serve, .data = &SCOPE_PLAN },
    { HTTP_GET, "/node", inquiry_serve, .data = &NODE_PLAN },
    { HTTP_GET, "/neighbours", inquiry_serve, .data = &NEIGHBOURS_PLAN },
    { HTTP_GET, "/sources", inquiry_serve, .data = &SOURCES_PLAN },
    { HTTP_GET, "/source", inquiry_serve, .data = &SOURCE_PLAN },
    { HTTP_GET, "/trace", inquiry_serve, .data = &TRACE_PLAN },
    { HTTP_GET, "/tensor", inquiry_serve, .data = &TENSOR_PLAN },
    { HTTP_GET, "/tensor/values", inquiry_serve, .data = &VALUES_PLAN },
    { HTTP_GET, "/tensor/tile", inquiry_serve, .data = &TILE_PLAN },
    { HTTP_GET, "/tensor/find", inquiry_serve, .data = &FIND_PLAN },
    { HTTP_GET, "/tensor/npy", inquiry_serve, .data = &NPY_PLAN },
};

static bool open_inspection(struct app *app, struct error *err)
{
    (void)err;
    static const struct route_table table = SESSION_ROUTES(OUR_SESSION, routes);
    http_add_routes(app->http, &table, app);
    return true;
}

const struct part INSPECT_PART = { open_inspection };
