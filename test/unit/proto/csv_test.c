#include "proto/csv.h"

#include <stdio.h>

#include "test/unit/unit.h"

/* Each row as "LINE:cell|cell;", then the error's message if there is one. */
static void check_rows(struct csv *csv, const char *expected)
{
    struct buffer seen = { 0 };
    struct error err = { 0 };
    while (csv_next(csv, &err) && csv->cells.count) {
        buffer_format(&seen, "%zu:", csv->line);
        VECTOR_FOREACH (cell, &csv->cells)
            buffer_format(&seen, "%.*s%c", SPAN_ARGS(*cell), cell == VECTOR_LAST(&csv->cells) ? ';' : '|');
    }
    buffer_add(&seen, span_of(err.message));
    assert_span_is(buffer_span(&seen), expected);
    buffer_free(&seen);
    csv_close(csv);
}

static void check(const char *text, const char *expected)
{
    check_rows(&(struct csv){ .input = { .name = "t.csv", .unread = span_of(text), .ended = true } },
               expected);
}

TEST(csv_reads_every_kind_of_line_end)
{
    check("", "");
    check("a,b\n1,\n", "1:a|b;2:1|;");
    check("a,b\r\n\r\n  \r\n1,2", "1:a|b;4:1|2;");
    check("a\rb\r", "1:a;2:b;");
}

TEST(csv_reads_quotes)
{
    check("\"a,\"\"b\"\"\",\"\"\n\"x\ny\",5\"\nz", "1:a,\"b\"|;2:x\ny|5\";4:z;");
    check("\"a\"b,\"c\"", "1:ab|c;");
    check("a\n\"b,c\n", "1:a;t.csv, line 2: a quote is never closed");
}

TEST(csv_rows_survive_a_refill_at_any_byte)
{
    static const char tail[] = "\r\n\"a\"\"\nb\",c\r\nd\r\n";
    for (int blanks = 65536 - 3 - (int)sizeof tail; blanks < 65536; blanks++) {
        FILE *file = tmpfile();
        fprintf(file, "\xef\xbb\xbf%*s%s", blanks, "", tail);
        fflush(file);
        char *path = xformat("/proc/self/fd/%d", fileno(file));
        struct csv csv = { 0 };
        assert_true(input_open(&csv.input, path, "t.csv", &(struct error){ 0 }));
        check_rows(&csv, "2:a\"\nb|c;4:d;");
        free(path);
        fclose(file);
    }
}
