/* `begin` and `finish` of observe/call_log.py, for an ordinary call that has changed nothing.
 *
 * It declines any other, and then leaves the log as it was. */
#include <string.h>

#include "clients/python/speedups/speedups.h"

enum { MAX_DEPTH = 2, MAX_ITEMS = 255, MAX_REDONE = 64 };

/* The arguments, in their order. */
struct given {
    PyObject *tensor_type, *parameter_type, *entry_type, *slot_type;
    PyObject *atoms;     /* the types of what holds no tensor */
    PyObject *obstacles; /* functions, of which none may return a true value */
    PyObject *stack, *is_grad_enabled, *next_sequence_number;
    PyObject *log, *function, *args, *kwargs, *returned, *first_node;
};

struct call {
    struct given given;
    PyObject *entries, *made;          /* the log's */
    PyObject *slots, *makers, *leaves; /* lists, for the entry */
    Py_ssize_t load, redone_by_makers;
    bool reads_graph, reads_teacher;
};

static bool has_type(PyObject *object, const PyObject *type)
{
    return (PyObject *)Py_TYPE(object) == type;
}

static bool is_atom(const struct call *call, PyObject *object)
{
    return PySet_Contains(call->given.atoms, (PyObject *)Py_TYPE(object)) == 1;
}

/* Entries are in no cycle, and so many that they would set off collections of the job's whole heap. */
static PyObject *hide_from_gc(PyObject *object)
{
    if (object && PyObject_GC_IsTracked(object))
        PyObject_GC_UnTrack(object);
    return object;
}

/* With no call of its __init__. */
static PyObject *new_blank(PyObject *type)
{
    return PyErr_Occurred() ? NULL : hide_from_gc(PyType_GenericAlloc((PyTypeObject *)type, 0));
}

static PyObject *new_weak(PyObject *object)
{
    return object_is_usable(object) ? PyWeakref_NewRef(object, NULL) : NULL;
}

/* The log's (weak reference, serial, index) for a result, or NULL. */
static PyObject *find_made(const struct call *call, PyObject *tensor)
{
    OWNED id = object_of_number((Py_ssize_t)tensor);
    OWNED made = object_find(call->made, id);
    OWNED reference = object_item(made, 0);
    return object_equals(tensor, object_call(reference)) ? Py_NewRef(made) : NULL;
}

static void weigh_held(struct call *call, PyObject *tensor)
{
    if (object_is_true(object_get(tensor, names.requires_grad)))
        object_append(call->leaves, Py_NewRef(tensor));
    if (!has_type(tensor, call->given.parameter_type))
        call->load += object_to_number(object_call_method(tensor, names.numel)) *
                      object_to_number(object_get(tensor, names.itemsize));
}

static PyObject *add_slot(struct call *call, PyObject *tensor)
{
    OWNED made = find_made(call, tensor);
    OWNED serial = object_item(made, 1);
    OWNED maker = object_find(call->entries, serial);
    bool is_leaf = object_is_true(object_get(tensor, names.is_leaf));
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_RuntimeError)) {
        PyErr_Clear();
        return NULL; /* a view that autograd has given up */
    }
    if (!is_leaf && !maker)
        return NULL; /* it left a module by a side door, or is of a past step */
    Py_ssize_t redone = is_leaf ? object_to_number(object_get(maker, names.redone)) : 0;
    bool has_version = is_leaf && !object_is_true(object_call_method(tensor, names.is_inference));

    OWNED slot = new_blank(call->given.slot_type);
    object_set(slot, names.serial, maker ? Py_NewRef(serial) : object_of_number(-1));
    object_set(slot, names.index, maker ? object_item(made, 2) : object_of_number(0));
    object_set(slot, names.held, Py_NewRef(is_leaf && !redone ? tensor : Py_None));
    object_set(slot, names.weak, redone ? new_weak(tensor) : Py_NewRef(Py_None));
    object_set(slot, names.is_tracked, PyBool_FromLong(!is_leaf));
    object_set(slot, names.version, has_version ? object_get(tensor, names._version) : object_of_number(-1));

    object_append(call->slots, Py_XNewRef(slot));
    object_append(call->makers, object_get(slot, names.serial));
    if (is_leaf && !redone)
        weigh_held(call, tensor);
    call->reads_graph |= !is_leaf;
    call->reads_teacher |= redone > 0;
    call->redone_by_makers += redone;
    return Py_XNewRef(slot);
}

/* A copy with a slot for each tensor, or NULL. */
static PyObject *substitute(struct call *call, PyObject *value, int depth)
{
    if (!object_is_usable(value))
        return NULL;
    if (has_type(value, call->given.tensor_type) || has_type(value, call->given.parameter_type))
        return add_slot(call, value);
    if (is_atom(call, value))
        return Py_NewRef(value);
    if (!depth || !(PyTuple_CheckExact(value) || PyList_CheckExact(value)))
        return NULL;
    Py_ssize_t count = PySequence_Size(value);
    OWNED items = count <= MAX_ITEMS ? PyList_New(0) : NULL;
    for (Py_ssize_t at = 0; items && at < count; at++) {
        OWNED item = object_item(value, at);
        PyObject *replaced = substitute(call, item, depth - 1);
        if (!replaced)
            return NULL;
        object_append(items, replaced);
    }
    if (!object_is_usable(items))
        return NULL;
    return PyTuple_CheckExact(value) ? hide_from_gc(PyList_AsTuple(items)) : Py_XNewRef(items);
}

static bool is_ordinary(const struct call *call)
{
    for (Py_ssize_t at = 0; at < PyTuple_Size(call->given.obstacles); at++)
        if (object_is_true(object_call(PyTuple_GetItem(call->given.obstacles, at))))
            return false;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(call->given.kwargs, &at, NULL, &value);)
        if (!is_atom(call, value))
            return false;
    return !PyErr_Occurred();
}

/* As a tuple, or NULL unless it is tensors and nothing else. */
static PyObject *results_of(const struct given *given)
{
    if (has_type(given->returned, given->tensor_type))
        return PyTuple_Pack(1, given->returned);
    Py_ssize_t count = PyTuple_Check(given->returned) ? PyTuple_Size(given->returned) : 0;
    for (Py_ssize_t at = 0; at < count; at++)
        if (!has_type(PyTuple_GetItem(given->returned, at), given->tensor_type))
            return NULL;
    return count ? Py_NewRef(given->returned) : NULL;
}

static bool is_any_tracked(PyObject *results)
{
    for (Py_ssize_t at = 0; at < PyTuple_Size(results); at++)
        if (!object_is_true(object_get(PyTuple_GetItem(results, at), names.is_leaf)))
            return true;
    return false;
}

static PyObject *new_entry(const struct call *call, PyObject *args, PyObject *serial, bool is_tracked)
{
    const struct given *given = &call->given;
    Py_ssize_t redone =
        !is_tracked && !call->reads_graph && call->reads_teacher ? 1 + call->redone_by_makers : 0;
    OWNED next_node = object_call(given->next_sequence_number);
    OWNED entry = new_blank(given->entry_type);
    if (!entry)
        return NULL;
    object_set(entry, names.sequence,
               PyObject_CallFunctionObjArgs((PyObject *)&PyRange_Type, given->first_node, next_node, NULL));
    object_set(entry, names._function, Py_NewRef(given->function));
    object_set(entry, names.serial, Py_NewRef(serial));
    object_set(entry, names.born, object_get(given->log, names._passes));
    object_set(entry, names.site, hide_from_gc(object_call(given->stack)));
    object_set(entry, names.grad_enabled, object_call(given->is_grad_enabled));
    object_set(entry, names.autocast, PyTuple_New(0));
    object_set(entry, names.arguments, hide_from_gc(PyTuple_Pack(2, args, given->kwargs)));
    object_set(entry, names.slots, Py_NewRef(call->slots));
    object_set(entry, names.makers, Py_NewRef(call->makers));
    object_set(entry, names.leaves, PyList_AsTuple(call->leaves));
    object_set(entry, names.is_tracked, PyBool_FromLong(is_tracked));
    object_set(entry, names.load, object_of_number(call->load));
    object_set(entry, names.redone, object_of_number(redone <= MAX_REDONE ? redone : 0));
    PyObject *absent[] = { names.packing, names.modules, names.randomness, names.cleared_by };
    for (size_t at = 0; at < sizeof(absent) / sizeof(*absent); at++)
        object_set(entry, absent[at], Py_NewRef(Py_None));
    object_set(entry, names.writes, Py_NewRef(Py_False));
    object_set(entry, names.is_random, Py_NewRef(Py_False));
    return Py_NewRef(entry);
}

/* Gives their weak references. */
static PyObject *note_results(const struct call *call, PyObject *results, PyObject *serial)
{
    OWNED references = hide_from_gc(PyList_New(0));
    for (Py_ssize_t at = 0; at < PyTuple_Size(results); at++) {
        PyObject *result = PyTuple_GetItem(results, at);
        OWNED reference = new_weak(result);
        OWNED id = object_of_number((Py_ssize_t)result);
        OWNED index = object_of_number(at);
        object_append(references, Py_XNewRef(reference));
        object_store(call->made, id,
                     object_is_usable(index) ? hide_from_gc(PyTuple_Pack(3, reference, serial, index))
                                             : NULL);
    }
    return Py_XNewRef(references);
}

static PyObject *add_entry(struct call *call)
{
    PyObject *log = call->given.log;
    OWNED results = object_is_usable(call->leaves) && is_ordinary(call) ? results_of(&call->given) : NULL;
    OWNED args = results ? substitute(call, call->given.args, MAX_DEPTH) : NULL;
    if (!object_is_usable(args))
        return NULL;
    Py_ssize_t count = PyDict_Size(call->entries) + 1;
    Py_ssize_t load = object_to_number(object_get(log, names._load)) + call->load;
    if (count > object_to_number(object_get(log, names._max_count)) ||
        load > object_to_number(object_get(log, names._max_load)))
        return NULL; /* the log is due to be pruned */

    OWNED serial = object_of_number(object_to_number(object_get(log, names.serial)) + 1);
    OWNED entry = new_entry(call, args, serial, is_any_tracked(results));
    object_set(entry, names.results, note_results(call, results, serial));
    object_store(call->entries, serial, Py_XNewRef(entry));
    object_set(log, names.serial, Py_XNewRef(serial));
    object_set(log, names._load, object_of_number(load));
    return Py_XNewRef(entry);
}

/* Gives the entry, or None if it declines. */
PyObject *log_add(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    struct call call = { 0 };
    if (!speedups_takes(sizeof(call.given) / sizeof(*arguments), count))
        return NULL;
    memcpy(&call.given, arguments, sizeof(call.given));
    OWNED slots = call.slots = hide_from_gc(PyList_New(0));
    OWNED makers = call.makers = hide_from_gc(PyList_New(0));
    OWNED leaves = call.leaves = PyList_New(0);
    OWNED entries = call.entries = object_get(call.given.log, names._entries);
    OWNED made = call.made = object_get(call.given.log, names._made);
    OWNED entry = add_entry(&call);
    return PyErr_Occurred() ? NULL : Py_NewRef(entry ? entry : Py_None);
}
