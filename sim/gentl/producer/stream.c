/* The data stream and its queue of empty buffers. */
#include "gentl.h"

enum {
    STREAM_ID, STREAM_DELIVERED, STREAM_UNDERRUNS, STREAM_ANNOUNCED, STREAM_QUEUED, STREAM_AWAITING,
    STREAM_STARTED, STREAM_PAYLOAD_SIZE, STREAM_IS_GRABBING, STREAM_DEFINES_PAYLOAD_SIZE, STREAM_TLTYPE,
    STREAM_MAX_CHUNKS, STREAM_MIN_BUFFERS,
};
enum { FLUSH_ALL_DISCARD = 4 };

static Status set_streaming(void *stream, bool streaming) {
    Camera *camera = device_of(stream)->camera;
    camera_lock(camera);
    camera->streaming = streaming;
    camera_unlock(camera);
    return SUCCESS;
}

EXPORT Status DSStartAcquisition(void *stream, int32_t flags, uint64_t count) {
    return set_streaming(stream, true);
}

EXPORT Status DSStopAcquisition(void *stream, int32_t flags) {
    return set_streaming(stream, false);
}

EXPORT Status DSClose(void *stream) {
    return set_streaming(stream, false);
}

EXPORT Status DSGetInfo(void *stream, int32_t command, REPLY_ARGUMENTS) {
    Device *device = device_of(stream);
    switch (command) {
    case STREAM_ID:
        return reply_text(REPLY, device->stream.name);
    case STREAM_TLTYPE:
        return reply_text(REPLY, TL_TYPE);
    case STREAM_UNDERRUNS:
        return reply_uint64(REPLY, device->camera->underruns);
    case STREAM_QUEUED:
        return reply_size(REPLY, device->camera->free_buffers);
    case STREAM_AWAITING:
        return reply_size(REPLY, frames_ready(device));
    case STREAM_IS_GRABBING:
        return reply_bool(REPLY, device->camera->streaming);
    case STREAM_DEFINES_PAYLOAD_SIZE:
        return reply_bool(REPLY, false);
    case STREAM_MAX_CHUNKS:
    case STREAM_MIN_BUFFERS:
        return reply_size(REPLY, 1);
    default:
        return unknown_info();
    }
}

EXPORT Status DSAnnounceBuffer(void *stream, void *base, size_t size, void *user, void **handle) {
    Buffer *buffers = device_of(stream)->buffers;
    for (Buffer *buffer = buffers; buffer < buffers + MAX_BUFFERS; buffer++) {
        if (!buffer->base) {
            *buffer = (Buffer){.base = base, .size = size, .user = user};
            *handle = buffer;
            return SUCCESS;
        }
    }
    return fail(ERR_RESOURCE_EXHAUSTED, "too many buffers");
}

EXPORT Status DSRevokeBuffer(void *stream, void *handle, void **base, void **user) {
    Buffer *buffer = handle;
    if (buffer->queued) {
        return fail(ERR_BUSY, "the buffer is still queued");
    }
    if (base) {
        *base = buffer->base;
    }
    if (user) {
        *user = buffer->user;
    }
    buffer->base = NULL;
    return SUCCESS;
}

EXPORT Status DSQueueBuffer(void *stream, void *handle) {
    Device *device = device_of(stream);
    Buffer *buffer = handle;
    if (buffer->queued) {
        return fail(ERR_INVALID_PARAMETER, "the buffer is already queued");
    }
    *buffer = (Buffer){.base = buffer->base, .size = buffer->size, .user = buffer->user, .queued = true};
    device->queue[device->queue_end % MAX_BUFFERS] = buffer;
    device->queue_end++;
    camera_lock(device->camera);
    device->camera->free_buffers++;
    camera_unlock(device->camera);
    return SUCCESS;
}

EXPORT Status DSFlushQueue(void *stream, int32_t operation) {
    Device *device = device_of(stream);
    if (operation != FLUSH_ALL_DISCARD) {
        return fail(ERR_NOT_IMPLEMENTED, "the bench only discards all buffers at once");
    }
    camera_lock(device->camera);
    device->camera->free_buffers = 0;
    device->camera->taken = device->camera->sent;
    camera_unlock(device->camera);
    while (device->queue_start < device->queue_end) {
        device->queue[device->queue_start % MAX_BUFFERS]->queued = false;
        device->queue_start++;
    }
    return SUCCESS;
}
