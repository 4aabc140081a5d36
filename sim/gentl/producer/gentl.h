/* The numbers that the GenTL standard fixes, and the modules of this producer.
 *
 * The producer has no thread: a frame is copied when the host takes it. Nor does it guard its own
 * tables, so calls for one device must not overlap. Under Python's GIL they never do.
 */
#pragma once

#include "camera.h"

#define TL_TYPE "Custom"
#define VENDOR "tunnelrig"

typedef int32_t Status;

enum {
    SUCCESS = 0,
    ERR_NOT_INITIALIZED = -1002,
    ERR_NOT_IMPLEMENTED = -1003,
    ERR_RESOURCE_IN_USE = -1004,
    ERR_ACCESS_DENIED = -1005,
    ERR_INVALID_HANDLE = -1006,
    ERR_INVALID_ID = -1007,
    ERR_INVALID_PARAMETER = -1009,
    ERR_IO = -1010,
    ERR_TIMEOUT = -1011,
    ERR_NOT_AVAILABLE = -1014,
    ERR_INVALID_ADDRESS = -1015,
    ERR_BUFFER_TOO_SMALL = -1016,
    ERR_INVALID_INDEX = -1017,
    ERR_RESOURCE_EXHAUSTED = -1020,
    ERR_BUSY = -1022,
};

/* The three arguments that end every Get...Info call. */
typedef struct {
    int32_t *type;
    void *data;
    size_t *size;
} Reply;

#define REPLY_ARGUMENTS int32_t *type, void *data, size_t *size
#define REPLY ((Reply){type, data, size})

Status fail(Status status, const char *why);
Status unknown_info(void);
Status reply_text(Reply reply, const char *value);
Status reply_int32(Reply reply, int32_t value);
Status reply_uint32(Reply reply, uint32_t value);
Status reply_uint64(Reply reply, uint64_t value);
Status reply_size(Reply reply, size_t value);
Status reply_bool(Reply reply, bool value);
Status reply_pointer(Reply reply, void *value);

typedef struct Device Device;

/* Every handle but a buffer's points to one of these. */
typedef struct {
    const char *name;
    Device *device;
} Module;

typedef struct {
    char *base;
    size_t size;
    void *user;
    bool queued;
    size_t filled;
    Frame frame;
} Buffer;

struct Device {
    Module local;
    Module remote;
    Module stream;
    Camera *camera;
    int claim_file;
    int64_t power_cycles;
    Buffer buffers[MAX_BUFFERS];
    Buffer *queue[MAX_BUFFERS];
    int64_t queue_start;
    int64_t queue_end;
};

/* The files that lie beside the loaded .cti. */
extern Bench *bench;
extern int state_file;
extern int images_file;
extern int xml_file;
int open_beside(const char *name, int flags);

extern Module system_module;
extern Module interface_module;

static inline Device *device_of(void *handle) {
    return ((Module *)handle)->device;
}

void fill_buffer(Buffer *buffer, const Spec *spec);
size_t frames_ready(Device *device);
