/* The gRPC methods that service.c lists. */
#pragma once

#include "handlers/rpc/sender.h"
#include "proto/stepscope.pb-c.h"

/* lifecycle.c */
enum outcome rpc_send_metadata(struct call *call);
enum outcome rpc_send_heartbeat(struct call *call);
enum outcome rpc_wait_command(struct call *call);

/* graphs.c */
bool rpc_graphs_receive(struct call *call, struct span piece, bool ends_message);
enum outcome rpc_graphs_finish(struct call *call);

/* values.c */
bool rpc_values_receive(struct call *call, struct span piece, bool ends_message);
enum outcome rpc_values_finish(struct call *call);

/* answers.c */
bool rpc_base_receive(struct call *call, struct span message);
bool rpc_statistics_receive(struct call *call, struct span message);
enum outcome rpc_descriptions_finish(struct call *call);
bool rpc_hit_receive(struct call *call, struct span message);
enum outcome rpc_hits_finish(struct call *call);

/* reports.c */
enum outcome rpc_send_report(struct call *call);
enum outcome rpc_ask_for_watchpoints(struct call *call);
enum outcome rpc_reply(struct call *call, const Stepscope__Reply *message);

/* progress.c */
bool rpc_exchange_progress(struct call *call, const struct sender *sender, const Stepscope__Report *report,
                           Stepscope__Reply *answer);

/* history.c */
enum outcome rpc_send_history(struct call *call);
