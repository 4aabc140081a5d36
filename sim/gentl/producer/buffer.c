/* What a delivered buffer holds: padded rows, then the counter's chunk. */
#include <string.h>
#include <unistd.h>

#include "gentl.h"

enum {
    BUFFER_BASE = 0,
    BUFFER_SIZE = 1,
    BUFFER_USER = 2,
    BUFFER_TICKS = 3,
    BUFFER_IS_QUEUED = 5,
    BUFFER_IS_INCOMPLETE = 7,
    BUFFER_TLTYPE = 8,
    BUFFER_FILLED = 9,
    BUFFER_WIDTH = 10,
    BUFFER_HEIGHT = 11,
    BUFFER_X_PADDING = 14,
    BUFFER_FRAME_ID = 16,
    BUFFER_IMAGE_OFFSET = 18,
    BUFFER_PAYLOAD_TYPE = 19,
    BUFFER_PIXEL_FORMAT = 20,
    BUFFER_TIME_NS = 28,
    BUFFER_HAS_CHUNKS = 30,
};
enum { PAYLOAD_IMAGE = 1 };
enum { PADDING_BYTE = 0xA5 };

typedef struct {
    uint64_t id;
    ptrdiff_t offset;
    size_t size;
} Chunk;

static bool read_image(char *into, int64_t size, int64_t offset) {
    return pread(images_file, into, size, offset) == size;
}

static bool read_rows(char *into, int64_t rows, const Frame *frame, const Spec *spec) {
    if (spec->row_padding == 0 && frame->width == spec->width) {
        return read_image(into, rows * frame->width, frame->image_offset);
    }
    bool whole = true;
    for (int64_t row = 0; row < rows; row++) {
        whole &= read_image(into, frame->width, frame->image_offset + row * spec->width);
        memset(into + frame->width, PADDING_BYTE, spec->row_padding);
        into += frame->width + spec->row_padding;
    }
    return whole;
}

void fill_buffer(Buffer *buffer, const Spec *spec) {
    Frame *frame = &buffer->frame;
    size_t stride = frame->width + spec->row_padding;
    int64_t rows = frame->incomplete ? frame->height / 2 : frame->height;
    bool fits = stride * frame->height + (frame->has_chunk ? CHUNK_BYTES : 0) <= buffer->size;
    if (!fits || !read_rows(buffer->base, rows, frame, spec)) {
        frame->incomplete = true;
        rows = 0;
    }
    buffer->filled = stride * rows;
    if (frame->has_stamp && rows > 0 && (size_t)frame->width >= sizeof frame->stamp) {
        memcpy(buffer->base, &frame->stamp, sizeof frame->stamp);
    }
    frame->has_chunk &= !frame->incomplete;
    if (frame->has_chunk) {
        memcpy(buffer->base + buffer->filled, &frame->counter, CHUNK_BYTES);
        buffer->filled += CHUNK_BYTES;
    }
}

EXPORT Status DSGetBufferChunkData(void *stream, void *handle, Chunk *chunks, size_t *count) {
    const Buffer *buffer = handle;
    if (chunks && buffer->frame.has_chunk) {
        if (*count < 1) {
            return fail(ERR_BUFFER_TOO_SMALL, "the list of chunks doesn't fit");
        }
        *chunks = (Chunk){CHUNK_ID, buffer->filled - CHUNK_BYTES, CHUNK_BYTES};
    }
    *count = buffer->frame.has_chunk;
    return SUCCESS;
}

EXPORT Status DSGetBufferInfo(void *stream, void *handle, int32_t command, REPLY_ARGUMENTS) {
    const Spec *spec = &device_of(stream)->camera->spec;
    const Buffer *buffer = handle;
    switch (command) {
    case BUFFER_BASE:
        return reply_pointer(REPLY, buffer->base);
    case BUFFER_SIZE:
        return reply_size(REPLY, buffer->size);
    case BUFFER_USER:
        return reply_pointer(REPLY, buffer->user);
    case BUFFER_TICKS:
        return reply_uint64(REPLY, buffer->frame.ticks);
    case BUFFER_TIME_NS:
        return spec->tick_hz == 1000000000 ? reply_uint64(REPLY, buffer->frame.ticks) : unknown_info();
    case BUFFER_IS_QUEUED:
        return reply_bool(REPLY, buffer->queued);
    case BUFFER_IS_INCOMPLETE:
        return reply_bool(REPLY, buffer->frame.incomplete);
    case BUFFER_TLTYPE:
        return reply_text(REPLY, TL_TYPE);
    case BUFFER_FILLED:
        return reply_size(REPLY, buffer->filled);
    case BUFFER_WIDTH:
        return reply_size(REPLY, buffer->frame.width);
    case BUFFER_HEIGHT:
        return reply_size(REPLY, buffer->frame.height);
    case BUFFER_X_PADDING:
        return reply_size(REPLY, spec->row_padding);
    case BUFFER_FRAME_ID:
        return reply_uint64(REPLY, buffer->frame.id);
    case BUFFER_IMAGE_OFFSET:
        return reply_size(REPLY, 0);
    case BUFFER_PAYLOAD_TYPE:
        return reply_size(REPLY, PAYLOAD_IMAGE);
    case BUFFER_PIXEL_FORMAT:
        return reply_uint64(REPLY, MONO8);
    case BUFFER_HAS_CHUNKS:
        return reply_bool(REPLY, buffer->frame.has_chunk);
    default:
        return unknown_info();
    }
}
