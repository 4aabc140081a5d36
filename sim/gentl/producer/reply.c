/* Answers and errors, in the forms that GenTL prescribes. */
#include <string.h>

#include "gentl.h"

enum { STRING = 1, INT32 = 5, UINT32 = 6, UINT64 = 8, POINTER = 10, BOOL8 = 11, SIZET = 12 };

static __thread Status last_status;
static __thread const char *last_why;

Status fail(Status status, const char *why) {
    last_status = status;
    last_why = why;
    return status;
}

Status unknown_info(void) {
    return fail(ERR_NOT_AVAILABLE, "the bench doesn't give this information");
}

/* A caller with no buffer is asking only for the size. */
static Status reply_bytes(Reply reply, int32_t type, const void *value, size_t size) {
    if (!reply.size) {
        return fail(ERR_INVALID_PARAMETER, "no size was given");
    }
    if (reply.data && *reply.size < size) {
        return fail(ERR_BUFFER_TOO_SMALL, "the answer doesn't fit");
    }
    if (reply.data) {
        memcpy(reply.data, value, size);
    }
    if (reply.type) {
        *reply.type = type;
    }
    *reply.size = size;
    return SUCCESS;
}

Status reply_text(Reply reply, const char *value) {
    return reply_bytes(reply, STRING, value, strlen(value) + 1);
}

#define DEFINE_REPLY(name, c_type, gentl_type)                       \
    Status name(Reply reply, c_type value) {                         \
        return reply_bytes(reply, gentl_type, &value, sizeof value); \
    }

DEFINE_REPLY(reply_int32, int32_t, INT32)
DEFINE_REPLY(reply_uint32, uint32_t, UINT32)
DEFINE_REPLY(reply_uint64, uint64_t, UINT64)
DEFINE_REPLY(reply_size, size_t, SIZET)
DEFINE_REPLY(reply_bool, bool, BOOL8)
DEFINE_REPLY(reply_pointer, void *, POINTER)

EXPORT Status GCGetLastError(Status *status, char *text, size_t *size) {
    *status = last_status;
    return reply_text((Reply){NULL, text, size}, last_why ? last_why : "no error");
}

/* A consumer looks every entry point up when it loads the producer, even those that it never calls. */
#define NOT_IMPLEMENTED(name)                                          \
    EXPORT Status name(void) {                                         \
        return fail(ERR_NOT_IMPLEMENTED, #name " is not implemented"); \
    }

NOT_IMPLEMENTED(GCGetPortURL)
NOT_IMPLEMENTED(GCReadPortStacked)
NOT_IMPLEMENTED(GCWritePortStacked)
NOT_IMPLEMENTED(EventGetDataInfo)
NOT_IMPLEMENTED(EventKill)
NOT_IMPLEMENTED(IFGetParentTL)
NOT_IMPLEMENTED(DevGetParentIF)
NOT_IMPLEMENTED(DSGetParentDev)
NOT_IMPLEMENTED(DSAllocAndAnnounceBuffer)
NOT_IMPLEMENTED(DSGetBufferID)
NOT_IMPLEMENTED(DSGetNumBufferParts)
NOT_IMPLEMENTED(DSGetBufferPartInfo)
NOT_IMPLEMENTED(DSAnnounceCompositeBuffer)
NOT_IMPLEMENTED(DSGetNumFlows)
NOT_IMPLEMENTED(DSGetFlowInfo)
NOT_IMPLEMENTED(DSGetNumBufferSegments)
NOT_IMPLEMENTED(DSGetBufferSegmentInfo)
