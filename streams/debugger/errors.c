#include "streams/debugger/errors.h"

const struct error_kind DEBUGGER_WRONG_TYPE = { 400, "5054B080" };
const struct error_kind DEBUGGER_BAD_VALUE = { 400, "5054B081" };
const struct error_kind CONDITION_UNAVAILABLE = { 400, "5054B083" };
const struct error_kind DEBUGGER_NO_NODE = { 400, "5054B100" };
const struct error_kind DEBUGGER_NO_GRAPH = { 400, "5054B101" };
const struct error_kind CANNOT_CREATE_WATCHPOINT = { 400, "5054B180" };
const struct error_kind CANNOT_UPDATE_WATCHPOINT = { 400, "5054B181" };
const struct error_kind CANNOT_DELETE_WATCHPOINT = { 400, "5054B182" };
const struct error_kind CANNOT_CONTINUE = { 400, "5054B183" };
const struct error_kind CANNOT_PAUSE = { 400, "5054B184" };
const struct error_kind CANNOT_COMPARE = { 400, "5054B185" };
const struct error_kind CANNOT_RECHECK = { 400, "5054B186" };
const struct error_kind CANNOT_SHOW_TENSOR_GRAPH = { 400, "5054B187" };
const struct error_kind CANNOT_SHOW_TENSOR_HITS = { 400, "5054B188" };
const struct error_kind ALREADY_RECOMMENDED = { 400, "5054B189" };
const struct error_kind TOO_MANY_SESSIONS = { 400, "5054B280" };
const struct error_kind NO_SUCH_SESSION = { 400, "5054B281" };
const struct error_kind DEBUGGER_OFF = { 400, "5054B282" };
const struct error_kind DOWNLOAD_UNDER_WAY = { 400, "5054B283" };
const struct error_kind NO_SUCH_DOWNLOAD = { 400, "5054B284" };
