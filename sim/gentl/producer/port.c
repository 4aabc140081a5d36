/* Register access. Only the camera's own port has registers and a description. */
#include <stdio.h>
#include <unistd.h>

#include "gentl.h"

enum {
    PORT_ID, PORT_VENDOR, PORT_MODEL, PORT_TLTYPE, PORT_MODULE, PORT_LITTLE_ENDIAN, PORT_BIG_ENDIAN,
    PORT_READ, PORT_WRITE, PORT_NOT_AVAILABLE, PORT_NOT_IMPLEMENTED, PORT_VERSION, PORT_NAME,
};
enum { URL_TEXT = 0 };
enum { XML_ADDRESS = 0x10000 };

/* harvesters asks for a device's port before it opens the device, with a null handle. */
static bool is_remote(void *port) {
    return port && device_of(port) && port == &device_of(port)->remote;
}

EXPORT Status GCGetPortInfo(void *port, int32_t command, REPLY_ARGUMENTS) {
    if (!port) {
        return fail(ERR_INVALID_HANDLE, "the module is not open");
    }
    switch (command) {
    case PORT_ID:
    case PORT_MODEL:
    case PORT_MODULE:
    case PORT_NAME:
        return reply_text(REPLY, ((Module *)port)->name);
    case PORT_VENDOR:
        return reply_text(REPLY, VENDOR);
    case PORT_TLTYPE:
        return reply_text(REPLY, TL_TYPE);
    case PORT_LITTLE_ENDIAN:
    case PORT_READ:
    case PORT_WRITE:
        return reply_bool(REPLY, true);
    case PORT_BIG_ENDIAN:
    case PORT_NOT_AVAILABLE:
    case PORT_NOT_IMPLEMENTED:
        return reply_bool(REPLY, false);
    default:
        return unknown_info();
    }
}

EXPORT Status GCGetNumPortURLs(void *port, uint32_t *count) {
    *count = 1;
    return is_remote(port) ? SUCCESS : unknown_info();
}

EXPORT Status GCGetPortURLInfo(void *port, uint32_t index, int32_t command, REPLY_ARGUMENTS) {
    if (!is_remote(port) || command != URL_TEXT) {
        return unknown_info();
    }
    char url[64];
    snprintf(url, sizeof url, "local:camera.xml;%x;%lx", XML_ADDRESS, (long)lseek(xml_file, 0, SEEK_END));
    return reply_text(REPLY, url);
}

/* Leaves the camera locked if it succeeds. A power cycle ends a connection for good. */
static Status reach_camera(void *port) {
    if (!is_remote(port)) {
        return fail(ERR_INVALID_ADDRESS, "this port has no registers");
    }
    Device *device = device_of(port);
    camera_lock(device->camera);
    if (!device->camera->plugged || device->camera->power_cycles != device->power_cycles) {
        camera_unlock(device->camera);
        return fail(ERR_IO, "the camera doesn't answer");
    }
    return SUCCESS;
}

static Status leave_camera(void *port, bool found) {
    camera_unlock(device_of(port)->camera);
    return found ? SUCCESS : fail(ERR_INVALID_ADDRESS, "there is no such register");
}

EXPORT Status GCReadPort(void *port, uint64_t address, void *data, size_t *size) {
    if (address >= XML_ADDRESS) {
        bool whole = pread(xml_file, data, *size, address - XML_ADDRESS) == (ssize_t)*size;
        return whole ? SUCCESS : fail(ERR_INVALID_ADDRESS, "that is beyond the description");
    }
    Status status = reach_camera(port);
    return status ? status : leave_camera(port, camera_read(device_of(port)->camera, address, data, *size));
}

EXPORT Status GCWritePort(void *port, uint64_t address, const void *data, size_t *size) {
    Status status = reach_camera(port);
    return status ? status : leave_camera(port, camera_write(device_of(port)->camera, address, data, *size));
}
