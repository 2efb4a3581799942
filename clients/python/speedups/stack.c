/* `stack` of pytorch/source.py, with that module's caches. */
#include "clients/python/speedups/speedups.h"

enum { MAX_FRAMES = 4 };
enum role { PROGRAM = 1, PACKAGE, HIDDEN, SHARDING, EDGE };

struct caches {
    PyObject *roles, *learn_role, *lines, *learn_line;
};

static enum role role_of(const struct caches *caches, PyObject *code)
{
    OWNED file = object_get(code, names.co_filename);
    PyObject *known = object_find(caches->roles, file);
    return object_to_number(known ? known : object_call_with(caches->learn_role, file));
}

static PyObject *line_of(const struct caches *caches, PyObject *frame, PyObject *code)
{
    OWNED instruction = object_get(frame, names.f_lasti);
    OWNED id = object_of_number((Py_ssize_t)code);
    OWNED key = id ? PyTuple_Pack(2, id, instruction) : NULL;
    PyObject *known = object_find(caches->lines, key);
    OWNED line = known ? known : object_call_with(caches->learn_line, frame);
    return object_item(line, 0);
}

PyObject *stack_choose(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    if (!speedups_takes(4, count))
        return NULL;
    const struct caches caches = { arguments[0], arguments[1], arguments[2], arguments[3] };
    OWNED chosen = PyList_New(0);
    OWNED frame = Py_XNewRef((PyObject *)PyEval_GetFrame());
    for (int room = MAX_FRAMES; room && object_is_usable(frame) && frame != Py_None;) {
        OWNED inner = frame;
        OWNED code = (PyObject *)PyFrame_GetCode((PyFrameObject *)inner);
        enum role role = role_of(&caches, code);
        if (role == PROGRAM || (role == PACKAGE && room > 1)) {
            object_append(chosen, line_of(&caches, inner, code));
            room--;
        }
        frame = role == EDGE ? NULL : object_get(inner, names.f_back);
    }
    return object_is_usable(chosen) ? PyList_AsTuple(chosen) : NULL;
}
