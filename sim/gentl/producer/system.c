/* The library, its one system and its one interface. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gentl.h"

#define INTERFACE_ID "bench"

enum {
    TL_ID, TL_VENDOR, TL_MODEL, TL_VERSION, TL_TLTYPE, TL_NAME, TL_PATHNAME, TL_DISPLAYNAME,
    TL_CHAR_ENCODING, TL_GENTL_MAJOR, TL_GENTL_MINOR,
};
enum { INTERFACE_INFO_ID, INTERFACE_DISPLAYNAME, INTERFACE_TLTYPE };
enum { ENCODING_UTF8 = 1 };

Bench *bench;
int state_file = -1;
int images_file = -1;
int xml_file = -1;
Module system_module = {.name = "TLSystem"};
Module interface_module = {.name = "TLInterface"};

static const char *own_path(void) {
    Dl_info info;
    dladdr(&system_module, &info);
    return info.dli_fname;
}

int open_beside(const char *name, int flags) {
    char path[PATH_MAX];
    const char *own = own_path();
    const char *slash = strrchr(own, '/');
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash - own + 1) : 0, own, name);
    return open(path, flags | O_CLOEXEC);
}

static void close_files(void) {
    close(state_file);
    close(images_file);
    close(xml_file);
}

EXPORT Status GCInitLib(void) {
    if (bench) {
        return fail(ERR_RESOURCE_IN_USE, "the producer is already open in this process");
    }
    state_file = open_beside("state", O_RDWR);
    images_file = open_beside("images", O_RDONLY);
    xml_file = open_beside("camera.xml", O_RDONLY);
    void *state = mmap(NULL, sizeof(Bench), PROT_READ | PROT_WRITE, MAP_SHARED, state_file, 0);
    if (state == MAP_FAILED) {
        close_files();
        return fail(ERR_IO, "no bench is running beside the producer");
    }
    bench = state;
    return SUCCESS;
}

EXPORT Status GCCloseLib(void) {
    if (!bench) {
        return fail(ERR_NOT_INITIALIZED, "the producer is not open");
    }
    munmap(bench, sizeof(Bench));
    bench = NULL;
    close_files();
    return SUCCESS;
}

EXPORT Status GCGetInfo(int32_t command, REPLY_ARGUMENTS) {
    switch (command) {
    case TL_ID:
    case TL_MODEL:
    case TL_NAME:
    case TL_DISPLAYNAME:
        return reply_text(REPLY, "bench.cti");
    case TL_VENDOR:
        return reply_text(REPLY, VENDOR);
    case TL_VERSION:
        return reply_text(REPLY, "1");
    case TL_TLTYPE:
        return reply_text(REPLY, TL_TYPE);
    case TL_PATHNAME:
        return reply_text(REPLY, own_path());
    case TL_CHAR_ENCODING:
        return reply_int32(REPLY, ENCODING_UTF8);
    case TL_GENTL_MAJOR:
        return reply_uint32(REPLY, 1);
    case TL_GENTL_MINOR:
        return reply_uint32(REPLY, 5);
    default:
        return unknown_info();
    }
}

EXPORT Status TLOpen(void **system) {
    *system = &system_module;
    return SUCCESS;
}

EXPORT Status TLClose(void *system) {
    return SUCCESS;
}

EXPORT Status TLGetInfo(void *system, int32_t command, REPLY_ARGUMENTS) {
    return GCGetInfo(command, type, data, size);
}

EXPORT Status TLUpdateInterfaceList(void *system, bool *changed, uint64_t timeout_ms) {
    if (changed) {
        *changed = false;
    }
    return SUCCESS;
}

EXPORT Status TLGetNumInterfaces(void *system, uint32_t *count) {
    *count = 1;
    return SUCCESS;
}

EXPORT Status TLGetInterfaceID(void *system, uint32_t index, char *id, size_t *size) {
    return reply_text((Reply){NULL, id, size}, INTERFACE_ID);
}

EXPORT Status TLOpenInterface(void *system, const char *id, void **interface) {
    *interface = &interface_module;
    return SUCCESS;
}

EXPORT Status IFClose(void *interface) {
    return SUCCESS;
}

EXPORT Status IFGetInfo(void *interface, int32_t command, REPLY_ARGUMENTS) {
    if (command > INTERFACE_TLTYPE) {
        return unknown_info();
    }
    return reply_text(REPLY, command == INTERFACE_TLTYPE ? TL_TYPE : INTERFACE_ID);
}

EXPORT Status TLGetInterfaceInfo(void *system, const char *id, int32_t command, REPLY_ARGUMENTS) {
    return IFGetInfo(&interface_module, command, type, data, size);
}
