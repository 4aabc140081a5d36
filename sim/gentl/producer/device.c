/* Listing, opening and closing cameras. A camera's device ID is its serial number. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gentl.h"

enum {
    DEVICE_ID, DEVICE_VENDOR, DEVICE_MODEL, DEVICE_TLTYPE, DEVICE_DISPLAYNAME, DEVICE_ACCESS_STATUS,
    DEVICE_USER_NAME, DEVICE_SERIAL_NUMBER,
};
enum { ACCESS_READWRITE = 1, ACCESS_BUSY = 4 };

static int listed[MAX_CAMERAS];
static uint32_t listed_count;

static int index_of(const char *id) {
    for (int index = 0; index < bench->count; index++) {
        if (strcmp(bench->cameras[index].spec.serial, id) == 0) {
            return index;
        }
    }
    return -1;
}

EXPORT Status IFUpdateDeviceList(void *interface, bool *changed, uint64_t timeout_ms) {
    listed_count = 0;
    for (int position = 0; position < bench->count; position++) {
        int index = bench->order[position];
        if (bench->cameras[index].plugged) {
            listed[listed_count] = index;
            listed_count++;
        }
    }
    if (changed) {
        *changed = true;
    }
    return SUCCESS;
}

EXPORT Status IFGetNumDevices(void *interface, uint32_t *count) {
    *count = listed_count;
    return SUCCESS;
}

EXPORT Status IFGetDeviceID(void *interface, uint32_t position, char *id, size_t *size) {
    if (position >= listed_count) {
        return fail(ERR_INVALID_INDEX, "there are not that many cameras");
    }
    return reply_text((Reply){NULL, id, size}, bench->cameras[listed[position]].spec.serial);
}

EXPORT Status IFGetDeviceInfo(void *interface, const char *id, int32_t command, REPLY_ARGUMENTS) {
    int index = index_of(id);
    if (index < 0) {
        return fail(ERR_INVALID_ID, "there is no such camera");
    }
    switch (command) {
    case DEVICE_ID:
    case DEVICE_SERIAL_NUMBER:
    case DEVICE_DISPLAYNAME:
        return reply_text(REPLY, id);
    case DEVICE_VENDOR:
        return reply_text(REPLY, VENDOR);
    case DEVICE_MODEL:
        return reply_text(REPLY, bench->cameras[index].spec.model);
    case DEVICE_TLTYPE:
        return reply_text(REPLY, TL_TYPE);
    case DEVICE_ACCESS_STATUS:
        return reply_int32(REPLY, camera_claimed(state_file, index) ? ACCESS_BUSY : ACCESS_READWRITE);
    default:
        return unknown_info();
    }
}

static void release(Device *device) {
    camera_lock(device->camera);
    camera_release(device->camera);
    camera_unlock(device->camera);
}

EXPORT Status IFOpenDevice(void *interface, const char *id, int32_t access, void **handle) {
    int index = index_of(id);
    if (index < 0 || !bench->cameras[index].plugged) {
        return fail(ERR_IO, "the camera doesn't answer");
    }
    Device *device = calloc(1, sizeof(Device));
    if (!device) {
        return fail(ERR_RESOURCE_EXHAUSTED, "out of memory");
    }
    /* The kernel drops the claim when this file is closed, however the process ends. */
    device->claim_file = open_beside("state", O_RDWR);
    if (!camera_claim(device->claim_file, index)) {
        close(device->claim_file);
        free(device);
        return fail(ERR_ACCESS_DENIED, "the camera is open elsewhere");
    }
    device->local = (Module){"TLDevice", device};
    device->remote = (Module){"Device", device};
    device->stream = (Module){"TLDataStream", device};
    device->camera = &bench->cameras[index];
    device->power_cycles = device->camera->power_cycles;
    release(device);
    *handle = &device->local;
    return SUCCESS;
}

EXPORT Status DevClose(void *handle) {
    Device *device = device_of(handle);
    release(device);
    close(device->claim_file);
    free(device);
    return SUCCESS;
}

EXPORT Status DevGetInfo(void *handle, int32_t command, REPLY_ARGUMENTS) {
    const char *id = device_of(handle)->camera->spec.serial;
    return IFGetDeviceInfo(&interface_module, id, command, type, data, size);
}

EXPORT Status DevGetPort(void *handle, void **port) {
    *port = &device_of(handle)->remote;
    return SUCCESS;
}

EXPORT Status DevGetNumDataStreams(void *handle, uint32_t *count) {
    *count = 1;
    return SUCCESS;
}

EXPORT Status DevGetDataStreamID(void *handle, uint32_t index, char *id, size_t *size) {
    return reply_text((Reply){NULL, id, size}, device_of(handle)->stream.name);
}

EXPORT Status DevOpenDataStream(void *handle, const char *id, void **stream) {
    *stream = &device_of(handle)->stream;
    return SUCCESS;
}
