/* Writes protobuf fields straight into a buffer, for messages that are made of spans or in slices. */
#pragma once

#include "base/buffer.h"
#include "proto/wire.h"

void wire_put_varint(struct buffer *out, uint32_t field, uint64_t value);
void wire_put_float(struct buffer *out, uint32_t field, float value);
void wire_put_double(struct buffer *out, uint32_t field, double value);
void wire_put_bytes(struct buffer *out, uint32_t field, struct span bytes);

/* An embedded message is what is written between these two. */
size_t wire_put_open(struct buffer *out, uint32_t field);
void wire_put_close(struct buffer *out, size_t opened_at);
