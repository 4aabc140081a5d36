/* The new-buffer event, which hands frames to the host. Its handle is the stream's. */
#include <string.h>
#include <unistd.h>

#include "gentl.h"

enum { EVENT_NEW_BUFFER = 1 };
enum { EVENT_TYPE, EVENT_IN_QUEUE, EVENT_FIRED, EVENT_MAX_SIZE, EVENT_MAX_INFO_SIZE };

typedef struct {
    Buffer *buffer;
    void *user;
} NewBuffer;

size_t frames_ready(Device *device) {
    Camera *camera = device->camera;
    int64_t now = now_ns();
    camera_lock(camera);
    int64_t next = camera->taken;
    while (next < camera->sent && camera->wire[next % MAX_BUFFERS].ready_ns <= now) {
        next++;
    }
    size_t ready = next - camera->taken;
    camera_unlock(camera);
    return ready;
}

static Buffer *take_frame(Device *device) {
    Camera *camera = device->camera;
    Buffer *buffer = device->queue[device->queue_start % MAX_BUFFERS];
    device->queue_start++;
    buffer->queued = false;
    buffer->frame = camera->wire[camera->taken % MAX_BUFFERS];
    fill_buffer(buffer, &camera->spec);
    /* Only now may the bench overwrite the frame's image. */
    camera_lock(camera);
    camera->taken++;
    camera_unlock(camera);
    return buffer;
}

EXPORT Status GCRegisterEvent(void *module, int32_t kind, void **event) {
    if (kind != EVENT_NEW_BUFFER) {
        return fail(ERR_NOT_IMPLEMENTED, "the bench has only the new-buffer event");
    }
    *event = module;
    return SUCCESS;
}

EXPORT Status GCUnregisterEvent(void *module, int32_t kind) {
    return SUCCESS;
}

EXPORT Status EventGetData(void *event, void *data, size_t *size, uint64_t timeout_ms) {
    if (*size < sizeof(NewBuffer)) {
        return fail(ERR_BUFFER_TOO_SMALL, "the event doesn't fit");
    }
    int64_t start_ns = now_ns();
    while (frames_ready(device_of(event)) == 0) {
        if ((uint64_t)(now_ns() - start_ns) / 1000000 >= timeout_ms) {
            return fail(ERR_TIMEOUT, "no frame came");
        }
        usleep(500);
    }
    Buffer *buffer = take_frame(device_of(event));
    NewBuffer delivered = {buffer, buffer->user};
    memcpy(data, &delivered, sizeof delivered);
    *size = sizeof delivered;
    return SUCCESS;
}

EXPORT Status EventFlush(void *event) {
    for (size_t left = frames_ready(device_of(event)); left > 0; left--) {
        take_frame(device_of(event));
    }
    return SUCCESS;
}

EXPORT Status EventGetInfo(void *event, int32_t command, REPLY_ARGUMENTS) {
    switch (command) {
    case EVENT_TYPE:
        return reply_int32(REPLY, EVENT_NEW_BUFFER);
    case EVENT_IN_QUEUE:
        return reply_size(REPLY, frames_ready(device_of(event)));
    case EVENT_MAX_SIZE:
    case EVENT_MAX_INFO_SIZE:
        return reply_size(REPLY, sizeof(NewBuffer));
    default:
        return unknown_info();
    }
}
