#include "proto/npy.h"
#include "test/unit/unit.h"

static bool read_text(struct npy_header *header, const char *text, uint64_t data_bytes)
{
    struct buffer file = { 0 };
    buffer_add(&file, SPAN("\x93NUMPY\2\0"));
    buffer_add(&file, (struct span){ (const char *)&(uint32_t){ strlen(text) }, 4 });
    buffer_add(&file, span_of(text));
    struct error err;
    bool good = npy_read_header(header, buffer_span(&file), file.len + data_bytes, &err);
    buffer_free(&file);
    return good;
}

TEST(npy_reads_back_what_it_writes_and_no_part_of_it)
{
    for (enum datatype type = 0; type < DATATYPE_LIMIT; type++) {
        for (size_t rank = 0; rank < 3 && datatype_size(type); rank++) {
            struct shape shape = { rank, { 2, 3 } };
            struct buffer out = { 0 };
            struct npy_header header;
            struct error err;
            npy_write_header(&out, type, &shape);
            assert_true(npy_read_header(&header, buffer_span(&out), 1000, &err));
            assert_true(header.type == npy_stored_type(type) && shape_equal(&header.shape, &shape));
            assert_true(header.data_offset == 128 && out.len == 128);
            for (size_t cut = 0; cut < out.len; cut++)
                assert_false(npy_read_header(&header, (struct span){ out.data, cut }, 1000, &err));
            buffer_free(&out);
        }
    }
}

TEST(npy_reads_headers_as_others_write_them)
{
    struct npy_header header;
    assert_true(read_text(&header, "{'descr': '<f4', 'fortran_order': False, 'shape': (2,3,), }\n", 24));
    assert_true(read_text(&header, "{\"shape\":(2L, 3L),\"fortran_order\":False,\"descr\":\"<u1\"}", 6));
    assert_true(header.type == DT_UINT8 && header.data_bytes == 6);
}

TEST(npy_refuses_what_it_cannot_read)
{
    const char *texts[] = {
        "{'descr': '<f4', 'fortran_order': False, 'shape': (7,)}",
        "{'descr': '>f4', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<c8', 'fortran_order': False, 'shape': ()}",
        "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}",
        "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}",
        "{'descr': '<f4', 'fortran_order': False}",
        "{'descr",
    };
    struct npy_header header;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(read_text(&header, texts[i], 24));
}
