#include "handlers/rpc/service.h"

#include "base/log.h"
#include "handlers/rpc/event_reply.h"
#include "handlers/rpc/rpc.h"

#define LISTENER "/debugger.EventListener/"

static const struct rpc rpcs[] = {
    { LISTENER "WaitCMD", rpc_wait_command },
    { LISTENER "SendMetadata", rpc_send_metadata },
    { LISTENER "SendHeartbeat", rpc_send_heartbeat },
    { LISTENER "SendGraph", rpc_graphs_finish, .receive_piece = rpc_graphs_receive },
    { LISTENER "SendMultiGraphs", rpc_graphs_finish, .receive_piece = rpc_graphs_receive },
    { LISTENER "SendTensorBase", rpc_descriptions_finish, rpc_base_receive },
    { LISTENER "SendTensorStats", rpc_descriptions_finish, rpc_statistics_receive },
    { LISTENER "SendTensors", rpc_values_finish, .receive_piece = rpc_values_receive },
    { LISTENER "SendWatchpointHits", rpc_hits_finish, rpc_hit_receive },
    { "/stepscope.Job/SendReport", rpc_send_report },
    { "/stepscope.Job/AskForWatchpoints", rpc_ask_for_watchpoints },
    { "/stepscope.Job/SendHistory", rpc_send_history },
};

static void refuse(struct call *call)
{
    /* A job that has been replaced is told so in the ordinary course of things. */
    bool is_bad_input = call->error.kind == &BAD_VALUE || call->error.kind == &OVER_LIMIT;
    log_write(is_bad_input ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG, "%s from %s: %s",
              strrchr(call->rpc->path, '/') + 1, address_with_port(call->peer).text, call->error.message);
    event_reply_status(&call->reply, EVENT_REPLY_FAILED);
}

static void disconnected(void *context, uint64_t connection)
{
    debugger_disconnect(((struct app *)context)->debugger, connection);
}

const struct service DEBUGGER_SERVICE = { rpcs, COUNT_OF(rpcs), refuse, disconnected };
