libstepscope_a_SOURCES += reactor/exchange.h
