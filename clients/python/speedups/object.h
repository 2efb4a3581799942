/* Python's objects, through its stable ABI.
 *
 * Whatever returns an object gives a new reference. Once one of these has failed, the others do nothing and
 * return NULL, false or 0. So a caller checks once, before it acts on what it has read. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <stdbool.h>

// clang-format off
#define NAMES(X)                                                                                             \
    X(_entries) X(_function) X(_load) X(_made) X(_max_count) X(_max_load) X(_passes) X(_version)             \
    X(arguments) X(autocast) X(born) X(cleared_by) X(co_filename) X(data_ptr) X(dtype) X(f_back) X(f_lasti)  \
    X(grad_enabled) X(held) X(index) X(is_contiguous) X(is_cpu) X(is_inference) X(is_leaf) X(is_neg)         \
    X(is_nested) X(is_random) X(is_tracked) X(itemsize) X(layout) X(leaves) X(load) X(makers) X(modules)     \
    X(numel) X(packing) X(randomness) X(redone) X(requires_grad) X(results) X(sequence) X(serial) X(site)    \
    X(slots) X(storage_offset) X(stride) X(version) X(weak) X(writes)
// clang-format on

/* Of attributes. They are interned, which makes looking them up several times quicker. */
extern struct names {
#define X(name) PyObject *name;
    NAMES(X)
#undef X
} names;

static inline void object_release(PyObject **variable)
{
    Py_XDECREF(*variable);
}

/* Declares a variable whose reference is given up when it goes out of scope. */
#define OWNED __attribute__((cleanup(object_release))) PyObject *

static inline bool object_is_usable(const PyObject *object)
{
    return object && !PyErr_Occurred();
}

static inline PyObject *object_get(PyObject *object, PyObject *name)
{
    return object_is_usable(object) ? PyObject_GetAttr(object, name) : NULL;
}

static inline PyObject *object_call(PyObject *function)
{
    return object_is_usable(function) ? PyObject_CallNoArgs(function) : NULL;
}

static inline PyObject *object_call_with(PyObject *function, PyObject *argument)
{
    return object_is_usable(argument) ? PyObject_CallFunctionObjArgs(function, argument, NULL) : NULL;
}

static inline PyObject *object_call_method(PyObject *object, PyObject *name)
{
    return object_is_usable(object) ? PyObject_CallMethodObjArgs(object, name, NULL) : NULL;
}

/* A dictionary's value. NULL is no failure here. */
static inline PyObject *object_find(PyObject *dictionary, PyObject *key)
{
    return dictionary && object_is_usable(key) ? Py_XNewRef(PyDict_GetItemWithError(dictionary, key)) : NULL;
}

static inline PyObject *object_item(PyObject *sequence, Py_ssize_t place)
{
    return object_is_usable(sequence) ? PySequence_GetItem(sequence, place) : NULL;
}

static inline PyObject *object_of_number(Py_ssize_t number)
{
    return PyErr_Occurred() ? NULL : PyLong_FromSsize_t(number);
}

/* The rest use up the reference to their last argument, so that calls can be nested. */

static inline bool object_equals(const PyObject *expected, PyObject *given)
{
    OWNED object = given;
    return object == expected;
}

static inline bool object_is_true(PyObject *given)
{
    OWNED object = given;
    return object_is_usable(object) && PyObject_IsTrue(object) == 1;
}

static inline Py_ssize_t object_to_number(PyObject *given)
{
    OWNED object = given;
    return object_is_usable(object) ? PyLong_AsSsize_t(object) : 0;
}

static inline void object_set(PyObject *object, PyObject *name, PyObject *given)
{
    OWNED value = given;
    if (object && object_is_usable(value))
        PyObject_SetAttr(object, name, value);
}

static inline void object_append(PyObject *list, PyObject *given)
{
    OWNED item = given;
    if (list && object_is_usable(item))
        PyList_Append(list, item);
}

static inline void object_store(PyObject *dictionary, PyObject *key, PyObject *given)
{
    OWNED value = given;
    if (dictionary && key && object_is_usable(value))
        PyDict_SetItem(dictionary, key, value);
}
