#include "streams/profiler/errors.h"

const struct error_kind PROFILE_NO_RUN = { 400, "50545005" };
const struct error_kind PROFILE_BAD_PARAMETER = { 400, "50546080" };
const struct error_kind PROFILE_BAD_BODY = { 400, "50546082" };
const struct error_kind PROFILE_NO_FOLDER = { 400, "50546083" };
const struct error_kind PROFILE_NO_FILE = { 400, "50546084" };
const struct error_kind PROFILE_BAD_JSON = { 400, "50546085" };
const struct error_kind PROFILE_NO_FIELD = { 400, "50546086" };
const struct error_kind PROFILE_BAD_TEXT = { 400, "50546101" };
const struct error_kind PROFILE_NO_STEP = { 400, "50546102" };
const struct error_kind PROFILE_NO_COLUMN = { 400, "50546180" };
const struct error_kind PROFILE_BAD_DEVICE = { 400, "50546182" };
const struct error_kind PROFILE_BAD_OP_TYPE = { 400, "50546183" };
const struct error_kind PROFILE_BAD_PAGE = { 400, "50546184" };
const struct error_kind PROFILE_BAD_SORT = { 400, "50546185" };
const struct error_kind PROFILE_BAD_FILTER = { 400, "50546186" };
const struct error_kind PROFILE_NO_OPERATOR = { 400, "50546188" };
const struct error_kind STRATEGY_BAD_MODE = { 400, "50546189" };
const struct error_kind STRATEGY_BAD_FILE = { 400, "5054618A" };
const struct error_kind STRATEGY_NO_FILES = { 400, "5054618B" };
const struct error_kind STRATEGY_WRONG_COUNT = { 400, "5054618D" };
