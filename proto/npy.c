#include "proto/npy.h"

#include <ctype.h>
#include <inttypes.h>

#define MAGIC SPAN("\x93NUMPY")

enum { ALIGNMENT = 64 };

static const char CLASS_LETTERS[] = {
    [ELEMENT_BOOL] = 'b', [ELEMENT_SIGNED] = 'i', [ELEMENT_UNSIGNED] = 'u', [ELEMENT_FLOAT] = 'f'
};

/* The header is a Python literal. These take one token of it, and the blanks before that. */
static bool take_word(struct span *text, const char *word)
{
    *text = span_trim(*text);
    return span_skip(text, span_of(word));
}

static bool take_string(struct span *text, struct span *content)
{
    bool single = take_word(text, "'");
    if (!single && !take_word(text, "\""))
        return false;
    *content = span_cut(text, single ? '\'' : '"');
    return text->ptr != NULL;
}

static bool take_size(struct span *text, int64_t *size)
{
    *text = span_trim(*text);
    size_t digits = 0;
    while (digits < text->len && isdigit((unsigned char)text->ptr[digits]))
        digits++;
    if (!span_to_int(span_take(text, digits), size))
        return false;
    span_skip(text, SPAN("L")); /* as Python 2 wrote it */
    return true;
}

static bool take_shape(struct span *text, struct shape *shape)
{
    shape->rank = 0;
    if (!take_word(text, "("))
        return false;
    int64_t size;
    while (!take_word(text, ")")) {
        if (!take_size(text, &size) || !shape_add_axis(shape, size))
            return false;
        if (!take_word(text, ","))
            return take_word(text, ")");
    }
    return true;
}

static enum datatype type_described(struct span descr)
{
    for (enum datatype type = DT_BOOL; type <= DT_FLOAT64 && descr.len == 3; type++)
        if (descr.ptr[1] == CLASS_LETTERS[DATATYPES[type].class] &&
            descr.ptr[2] == '0' + (int)datatype_size(type))
            return memchr("<|=>", descr.ptr[0], datatype_size(type) == 1 ? 4 : 3) ? type : DT_UNDEFINED;
    return DT_UNDEFINED;
}

static bool read_dictionary(struct span text, struct span *descr, bool *fortran_order, struct shape *shape)
{
    bool has_order = false, has_shape = false, good = take_word(&text, "{");
    while (good && !take_word(&text, "}")) {
        struct span key;
        if (!take_string(&text, &key) || !take_word(&text, ":"))
            return false;
        if (span_is(key, "descr"))
            good = take_string(&text, descr);
        else if (span_is(key, "fortran_order"))
            good = has_order = (*fortran_order = take_word(&text, "True")) || take_word(&text, "False");
        else
            good = has_shape = span_is(key, "shape") && take_shape(&text, shape);
        good = good && (take_word(&text, ",") || span_starts_with(text, SPAN("}")));
    }
    return good && descr->ptr && has_order && has_shape;
}

bool npy_read_header(struct npy_header *header, struct span start, uint64_t file_size, struct error *err)
{
    struct span rest = start, descr = { 0 };
    if (!span_skip(&rest, MAGIC) || rest.len < 6)
        return error_set(err, &BAD_VALUE, "it is not a .npy file");
    unsigned version = (unsigned char)span_take(&rest, 2).ptr[0];
    if (version < 1 || version > 3)
        return error_set(err, &BAD_VALUE, "version %u of .npy is unknown", version);
    uint32_t length = 0;
    size_t length_size = version == 1 ? 2 : 4;
    memcpy(&length, span_take(&rest, length_size).ptr, length_size);
    if (length > rest.len)
        return error_set(err, &BAD_VALUE, "the .npy header is cut short, or too long");
    bool fortran_order = false;
    if (!read_dictionary(span_take(&rest, length), &descr, &fortran_order, &header->shape))
        return error_set(err, &BAD_VALUE, "the .npy header is damaged, or is of a structured type");
    if (!(header->type = type_described(descr)))
        return error_set(err, &BAD_VALUE, "elements of type '%.*s' are not supported", SPAN_ARGS(descr));
    if (fortran_order)
        return error_set(err, &BAD_VALUE, "Fortran order is not supported");
    header->data_offset = start.len - rest.len;
    if (!shape_bytes(&header->shape, header->type, &header->data_bytes) ||
        header->data_offset + header->data_bytes > file_size)
        return error_set(err, &BAD_VALUE, "the file is shorter than its shape needs");
    return true;
}

void npy_write_header(struct buffer *out, enum datatype type, const struct shape *shape)
{
    const struct datatype_row *row = &DATATYPES[npy_stored_type(type)];
    size_t start = out->len;
    buffer_add(out, MAGIC);
    buffer_add(out, SPAN("\1\0\0\0")); /* the version, and room for the length */
    size_t text = out->len;
    buffer_format(out, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (", row->size == 1 ? '|' : '<',
                  CLASS_LETTERS[row->class], row->size);
    for (size_t axis = 0; axis < shape->rank; axis++)
        buffer_format(out, "%s%" PRId64, axis ? ", " : "", shape->dims[axis]);
    buffer_format(out, "%s), }", shape->rank == 1 ? "," : "");
    while ((out->len + 1 - start) % ALIGNMENT)
        buffer_add_byte(out, ' ');
    buffer_add_byte(out, '\n');
    uint16_t length = (uint16_t)(out->len - text);
    memcpy(out->data + text - sizeof length, &length, sizeof length);
}
