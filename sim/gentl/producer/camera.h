/* The cameras themselves, in memory that the bench shares with every process that loads the producer. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    MAX_CAMERAS = 64,
    MAX_BUFFERS = 256,
    CHUNK_ID = 0xC0,
    CHUNK_BYTES = 8,
    MONO8 = 0x01080001,
    MONO12P = 0x010C0047,
    SPEC_ADDRESS = 0x0,
    REGISTERS_ADDRESS = 0x100,
};

/* What became of a pulse. Mirrored by Outcome in model.py. */
typedef enum { DELIVERED, INCOMPLETE, LOST, MISSED, UNSEEN, NOT_ARMED, TOO_FAST, UNDERRUN } Outcome;

/* What a camera can do. Mirrored by Spec in library.py; camera.xml reads the fields with addresses. */
typedef struct {
    int64_t width;       /* 0x00 */
    int64_t height;      /* 0x08 */
    int64_t size_step;   /* 0x10 */
    int64_t counter_max; /* 0x18, 0 if there is no counter */
    int64_t has_latch;   /* 0x20 */
    int64_t old_names;   /* 0x28 */
    int64_t tick_hz;     /* 0x30 */
    double max_rate_hz;  /* 0x38, 0 if there is no limit */
    int64_t counter_start;
    int64_t has_timestamps;
    int64_t clock_offset_ns;
    double clock_drift;
    int64_t frame_id_start;
    int64_t row_padding;
    int64_t latency_ns;
    char serial[64];
    char model[64];
} Spec;

/* What a power cycle resets, at the addresses that camera.xml uses. */
typedef struct {
    int64_t width;              /* 0x100 */
    int64_t height;             /* 0x108 */
    int64_t offset_x;           /* 0x110 */
    int64_t offset_y;           /* 0x118 */
    int64_t pixel_format;       /* 0x120 */
    int64_t trigger_mode;       /* 0x128 */
    int64_t trigger_source;     /* 0x130 */
    int64_t trigger_activation; /* 0x138 */
    double exposure_us;         /* 0x140 */
    double gain_db;             /* 0x148 */
    int64_t line_mode[3];       /* 0x150 */
    int64_t line_source[3];     /* 0x168 */
    int64_t counter_source;     /* 0x180 */
    int64_t chunk_mode;         /* 0x188 */
    int64_t chunk_enable;       /* 0x190 */
    int64_t params_locked;      /* 0x198 */
    int64_t acquiring;          /* 0x1A0 */
    int64_t latch;              /* 0x1A8 */
    int64_t latched_ticks;      /* 0x1B0 */
    int64_t counter;            /* 0x1B8 */
    int64_t payload_bytes;      /* 0x1C0 */
} Registers;

/* A frame on its way to the host. Its pixels stay in the image file until the host takes it. */
typedef struct {
    int64_t image_offset;
    int64_t width;
    int64_t height;
    int64_t ready_ns;
    int64_t ticks;
    int64_t id;
    int64_t counter;
    uint64_t stamp;
    bool has_stamp;
    bool has_chunk;
    bool incomplete;
} Frame;

typedef struct {
    pthread_mutex_t mutex;
    Spec spec;
    Registers registers;
    bool plugged;
    bool streaming;
    int64_t power_cycles;
    int64_t clock_zero_ns;
    int64_t armed_ns;
    int64_t exposed_ns;
    int64_t next_frame_id;
    int64_t free_buffers;
    int64_t underruns;
    int64_t sent;
    int64_t taken;
    Frame wire[MAX_BUFFERS];
} Camera;

typedef struct {
    int64_t count;
    int64_t order[MAX_CAMERAS];
    Camera cameras[MAX_CAMERAS];
} Bench;

int64_t now_ns(void);
void camera_lock(Camera *camera);
void camera_unlock(Camera *camera);

/* The host that has camera `index` open holds a lock on that byte of the state file. */
bool camera_claim(int state_file, int index);
bool camera_claimed(int state_file, int index);

/* These need the camera's lock. */
void camera_power_on(Camera *camera);
void camera_release(Camera *camera);
bool camera_armed(const Camera *camera);
bool camera_read(Camera *camera, uint64_t address, void *data, size_t size);
bool camera_write(Camera *camera, uint64_t address, const void *data, size_t size);
Outcome camera_pulse(Camera *camera, int64_t time_ns, Outcome fate, Frame frame);
