/* Compares this processor's CRC-32C with the table's, and prints which of the two it used. It needs only the
 * C library, so that it is easy to cross-compile. */
#include <stdio.h>
#include <stdlib.h>

#include "proto/crc32c.h"

int main(void)
{
    const uint32_t check_value = 0xe3069283; /* of the digits 1 to 9, as the catalogues of CRCs give it */
    bool ok = crc32c_extend(0, SPAN("123456789")) == check_value;
    char bytes[300];
    srand48(1);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)lrand48();
    for (size_t start = 0; start < 9; start++) {
        for (size_t length = 0; start + length <= sizeof bytes; length++) {
            struct span rest = { bytes + start, length };
            uint32_t expected = crc32c_extend_portably(0, rest);
            uint32_t front = crc32c_extend(0, span_take(&rest, (size_t)lrand48() % (length + 1)));
            ok &= crc32c_extend(front, rest) == expected;
        }
    }
    puts(crc32c_is_accelerated() ? "instruction" : "table");
    return !ok;
}
