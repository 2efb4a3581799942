/* The extension's functions. It keeps no state: what each needs of the library comes in its first arguments.
 */
#pragma once

#include "clients/python/speedups/object.h"

typedef PyObject *speedup(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

speedup stack_choose, log_add, memory_norms, memory_samples;

static inline bool speedups_takes(Py_ssize_t expected, Py_ssize_t count)
{
    if (count != expected)
        PyErr_Format(PyExc_TypeError, "%zd arguments were expected, not %zd", expected, count);
    return count == expected;
}
