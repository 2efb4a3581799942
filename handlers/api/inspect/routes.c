#include "handlers/api/inspect/routes.h"

#include "handlers/api/inspect/plans.h"

static const struct route routes[] = {
    { HTTP_GET, "/nodes", staged_serve, .data = &NODES_PLAN },
    { HTTP_GET, "/completions", staged_serve, .data = &COMPLETIONS_PLAN },
    { HTTP_GET, "/scope", staged_serve, .data = &SCOPE_PLAN },
    { HTTP_GET, "/node", staged_serve, .data = &NODE_PLAN },
    { HTTP_GET, "/neighbours", staged_serve, .data = &NEIGHBOURS_PLAN },
    { HTTP_GET, "/sources", staged_serve, .data = &SOURCES_PLAN },
    { HTTP_GET, "/source", staged_serve, .data = &SOURCE_PLAN },
    { HTTP_GET, "/trace", staged_serve, .data = &ORIGIN_PLAN },
    { HTTP_GET, "/tensor", staged_serve, .data = &TENSOR_PLAN },
    { HTTP_GET, "/tensor/values", staged_serve, .data = &VALUES_PLAN },
    { HTTP_GET, "/tensor/tile", staged_serve, .data = &TILE_PLAN },
    { HTTP_GET, "/tensor/find", staged_serve, .data = &FIND_PLAN },
    { HTTP_GET, "/tensor/npy", staged_serve, .data = &NPY_PLAN },
};

static bool open_inspection(struct app *app, struct error *err)
{
    (void)err;
    static const struct route_table table = SESSION_ROUTES(OUR_SESSION, routes);
    http_add_routes(app->http, &table, app);
    return true;
}

const struct part INSPECT_PART = { open_inspection };
