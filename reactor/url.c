#include "reactor/url.h"

#include <ctype.h>

int url_hex_digit(char c)
{
    return isdigit((unsigned char)c) ? c - '0' : isxdigit((unsigned char)c) ? (c | 0x20) - 'a' + 10 : -1;
}

struct span url_decode(struct arena *arena, struct span text, bool plus_is_space)
{
    char *decoded = arena_alloc(arena, text.len + 1, 1);
    size_t length = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '%' && i + 2 < text.len && url_hex_digit(text.ptr[i + 1]) >= 0 &&
            url_hex_digit(text.ptr[i + 2]) >= 0) {
            c = (char)(url_hex_digit(text.ptr[i + 1]) * 16 + url_hex_digit(text.ptr[i + 2]));
            i += 2;
        } else if (c == '+' && plus_is_space) {
            c = ' ';
        }
        decoded[length++] = c;
    }
    return (struct span){ decoded, length };
}

void url_encode(struct buffer *out, struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.ptr[i];
        if (c && c < 0x80 && (isalnum(c) || strchr("-._~", c)))
            buffer_add_byte(out, (char)c);
        else
            buffer_format(out, "%%%02X", c);
    }
}
