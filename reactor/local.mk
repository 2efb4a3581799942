libstepscope_a_SOURCES += \
	reactor/access.c reactor/access.h \
	reactor/address.c reactor/address.h \
	reactor/alarm.h \
	reactor/call.h \
	reactor/ceiling.c reactor/ceiling.h \
	reactor/deframer.c reactor/deframer.h \
	reactor/grpc.c reactor/grpc.h \
	reactor/grpc_internal.h \
	reactor/grpc_stream.c \
	reactor/http.c reactor/http.h \
	reactor/http_parser.c reactor/http_parser.h \
	reactor/listener.c reactor/listener.h \
	reactor/loop.c reactor/loop.h \
	reactor/parameter.c reactor/parameter.h \
	reactor/peer.c reactor/peer.h \
	reactor/query.c reactor/query.h \
	reactor/reply.c reactor/reply.h \
	reactor/request.c reactor/request.h \
	reactor/route.c reactor/route.h \
	reactor/systemd.c reactor/systemd.h \
	reactor/url.c reactor/url.h \
	reactor/watcher.c reactor/watcher.h
