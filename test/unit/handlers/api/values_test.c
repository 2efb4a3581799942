#include "handlers/api/values.h"
#include "streams/tensor/slice.h"
#include "test/unit/elements.h"
#include "test/unit/unit.h"

static void expect_written(struct values_writer *writer, struct buffer *out, const char *want)
{
    while (values_step(writer, out) == AGAIN)
        continue;
    assert_span_is(buffer_span(out), want);
    buffer_free(out);
}

/* Slices a 2 x 3 x 4 tensor that counts up. An error is "syntax" or "shape". */
static void expect_slice(enum slice_dialect dialect, const char *text, const char *want)
{
    struct arena arena = { 0 };
    struct tensor *tensor = tensor_of(&arena, DT_INT16, (struct shape){ 3, { 2, 3, 4 } }, NULL);
    struct slice slice;
    struct view view;
    struct error err;
    struct buffer out = { 0 };
    struct values_writer writer;
    if (!slice_parse(&slice, span_of(text), dialect, &BAD_VALUE, &err)) {
        assert_string_equal("syntax", want);
    } else if (!slice_bind(&slice, &tensor->shape, &view, &BAD_VALUE, &err)) {
        assert_string_equal("shape", want);
    } else {
        values_begin(&writer, &out, NULL, tensor, &view, NONFINITE_AS_WORDS);
        expect_written(&writer, &out, want);
    }
    arena_release(&arena);
}

TEST(strict_slices_name_every_axis)
{
    const char *cases[][2] = {
        { "[1,2,3]", "23" },
        { " [ -1 , :2 , ::-2 ] ", "[[15,13],[19,17]]" },
        { "[0,0,-99999999999999999999999:99]", "[0,1,2,3]" },
        { "[:,0,3:1]", "[[],[]]" },
        { "[1:1,0,:]", "[]" },
        { "[0,0]", "shape" },
        { "[2,0,0]", "shape" },
        { "[-3,0,0]", "shape" },
        { "[:,:,:]", "syntax" },
        { "[0,0,::0]", "syntax" },
        { "[0,0,1:2:3:4]", "syntax" },
        { "[0,0,0,]", "syntax" },
        { "[...,0]", "syntax" },
        { "0,0,0", "syntax" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_slice(SLICE_STRICT, cases[i][0], cases[i][1]);
}

TEST(numpy_slices_may_leave_axes_out)
{
    expect_slice(SLICE_NUMPY, "[1,2,]", "[20,21,22,23]");
    expect_slice(SLICE_NUMPY, "[..., None, 0, 1]", "[[1],[13]]");
    expect_slice(SLICE_NUMPY, "[...,...]", "syntax");
    expect_slice(SLICE_NUMPY, "[0,0,0,0]", "shape");
}

TEST(values_are_compared_as_triples_without_wrapping)
{
    struct arena arena = { 0 };
    struct comparison comparison =
        comparison_begin(ROW_OF(&arena, DT_UINT64, 0, 5), ROW_OF(&arena, DT_UINT64, UINT64_MAX, 2), 0);
    struct view view = view_of_whole(&comparison.current->shape);
    struct buffer out = { 0 };
    struct values_writer writer;
    values_begin_compared(&writer, &out, "diff", &comparison, &view, NONFINITE_AS_WORDS);
    expect_written(&writer, &out, "\"diff\":[[18446744073709551615,0,-18446744073709551615],[2,5,3]]");
    arena_release(&arena);
}

TEST(values_can_be_elided_and_quoted)
{
    struct arena arena = { 0 };
    struct tensor *tensor = tensor_of(&arena, DT_FLOAT32, (struct shape){ 2, { 3, 4 } }, NULL);
    struct view view = view_of_whole(&tensor->shape);
    struct buffer out = { 0 };
    struct values_writer writer;
    values_begin(&writer, &out, NULL, tensor, &view, NONFINITE_AS_WORDS);
    writer.edge = 1;
    writer.as_text = true;
    expect_written(&writer, &out, "[[\"0.0\",\"...\",\"3.0\"],\"...\",[\"8.0\",\"...\",\"11.0\"]]");
    arena_release(&arena);
}
