/* Reads float32 tensors in the host's memory. For a small one, any operator of PyTorch costs far more. */
#include <math.h>
#include <stdint.h>

#include "clients/python/speedups/speedups.h"

enum {
    STRIDE = 16,    /* elements, which fill a cache line */
    BLOCK = 1024,   /* elements that are summed in single precision, and that are fetched ahead */
    LONG = 1 << 18, /* elements, for which the job's other threads may run meanwhile */
    MAX_SAMPLE = 64,
};

typedef float lanes __attribute__((vector_size(16), aligned(4), may_alias));

struct torch {
    PyObject *tensor_type, *float32, *strided;
};

struct floats {
    const float *first;
    Py_ssize_t count;
};

/* False for any other kind of tensor. The caller's reference keeps the memory. */
static bool find_floats(const struct torch *torch, PyObject *tensor, struct floats *floats)
{
    if (!object_is_usable(tensor) || (PyObject *)Py_TYPE(tensor) != torch->tensor_type ||
        !object_is_true(object_get(tensor, names.is_cpu)) ||
        !object_equals(torch->float32, object_get(tensor, names.dtype)) ||
        !object_equals(torch->strided, object_get(tensor, names.layout)) ||
        object_is_true(object_get(tensor, names.is_nested)))
        return false;
    size_t address = object_to_number(object_call_method(tensor, names.data_ptr));
    size_t offset = object_to_number(object_call_method(tensor, names.storage_offset));
    *floats =
        (struct floats){ (const float *)address, object_to_number(object_call_method(tensor, names.numel)) };
    /* Sharding libraries free a storage and keep its tensors. */
    bool has_storage = address > offset * sizeof(float) && address % sizeof(float) == 0;
    return !PyErr_Occurred() && (has_storage || !floats->count);
}

/* Infinite also if a square overflows, as PyTorch's is. */
static double norm_of(struct floats floats)
{
    double total = 0;
    Py_ssize_t at = 0;
    while (floats.count - at >= STRIDE) {
        lanes sums[4] = { 0 };
        for (int done = 0; done < BLOCK && floats.count - at >= STRIDE; done += STRIDE, at += STRIDE) {
            const lanes *line = (const lanes *)(floats.first + at);
            __builtin_prefetch((const void *)((uintptr_t)line + BLOCK * sizeof(float)));
            for (int part = 0; part < 4; part++)
                sums[part] += line[part] * line[part];
        }
        lanes sum = sums[0] + sums[1] + sums[2] + sums[3];
        total += sum[0] + sum[1] + sum[2] + sum[3];
    }
    for (; at < floats.count; at++)
        total += floats.first[at] * floats.first[at];
    return sqrt(total);
}

static PyObject *read_norm(const struct torch *torch, PyObject *tensor)
{
    struct floats floats;
    if (tensor == Py_None)
        return Py_NewRef(Py_None);
    if (!find_floats(torch, tensor, &floats) ||
        !object_is_true(object_call_method(tensor, names.is_contiguous)))
        return NULL;
    PyThreadState *thread = floats.count > LONG ? PyEval_SaveThread() : NULL;
    double norm = norm_of(floats);
    if (thread)
        PyEval_RestoreThread(thread);
    return PyFloat_FromDouble(norm);
}

/* A short view of at most one dimension, as the bytes of doubles. */
static PyObject *read_sample(const struct torch *torch, PyObject *view)
{
    struct floats floats;
    if (!find_floats(torch, view, &floats) || floats.count > MAX_SAMPLE ||
        object_is_true(object_call_method(view, names.is_neg)))
        return NULL;
    OWNED strides = floats.count > 1 ? object_call_method(view, names.stride) : NULL;
    Py_ssize_t stride = object_to_number(object_item(strides, 0));
    if (PyErr_Occurred() || (strides && PyTuple_Size(strides) != 1))
        return NULL;
    double values[MAX_SAMPLE];
    for (Py_ssize_t at = 0; at < floats.count; at++)
        values[at] = floats.first[at * stride];
    return PyBytes_FromStringAndSize((const char *)values, floats.count * (Py_ssize_t)sizeof(double));
}

/* Gives a list, or None unless every tensor can be read. */
static PyObject *read_each(PyObject *read(const struct torch *, PyObject *), PyObject *const *arguments,
                           Py_ssize_t count)
{
    if (!speedups_takes(4, count))
        return NULL;
    const struct torch torch = { arguments[0], arguments[1], arguments[2] };
    OWNED tensors = PyObject_GetIter(arguments[3]);
    OWNED results = tensors ? PyList_New(0) : NULL;
    while (object_is_usable(results)) {
        OWNED tensor = PyIter_Next(tensors);
        if (!tensor)
            return PyErr_Occurred() ? NULL : Py_XNewRef(results);
        PyObject *result = read(&torch, tensor);
        if (!result)
            break;
        object_append(results, result);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

PyObject *memory_norms(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    return read_each(read_norm, arguments, count);
}

PyObject *memory_samples(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    return read_each(read_sample, arguments, count);
}
