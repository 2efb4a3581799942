/* stepscope._speedups: the commonest cases of the library's hottest functions. */
#include "clients/python/speedups/speedups.h"

struct names names;

#define FUNCTION(name, function)                                     \
    {                                                                \
        name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL \
    }

static PyMethodDef functions[] = {
    FUNCTION("stack", stack_choose),
    FUNCTION("log", log_add),
    FUNCTION("norms", memory_norms),
    FUNCTION("samples", memory_samples),
    { 0 },
};

static PyModuleDef module = { PyModuleDef_HEAD_INIT, "stepscope._speedups", NULL, -1, functions };

PyMODINIT_FUNC PyInit__speedups(void);

PyMODINIT_FUNC PyInit__speedups(void)
{
#define X(name)                                            \
    if (!(names.name = PyUnicode_InternFromString(#name))) \
        return NULL;
    NAMES(X)
#undef X
    return PyModule_Create(&module);
}
