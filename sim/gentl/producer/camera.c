/* How a camera answers its registers and its trigger line. */
#include "camera.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>

/* The value of Line0, where the trigger wire is, in TriggerSource and CounterEventSource. */
enum { WIRED_LINE = 1 };

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void camera_lock(Camera *camera) {
    /* A host may be killed at any moment. Whatever it left half done, the next one resets. */
    if (pthread_mutex_lock(&camera->mutex) == EOWNERDEAD) {
        pthread_mutex_consistent(&camera->mutex);
    }
}

void camera_unlock(Camera *camera) {
    pthread_mutex_unlock(&camera->mutex);
}

static struct flock claim_on(int index) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = index, .l_len = 1};
}

bool camera_claim(int state_file, int index) {
    struct flock claim = claim_on(index);
    return fcntl(state_file, F_OFD_SETLK, &claim) == 0;
}

bool camera_claimed(int state_file, int index) {
    struct flock claim = claim_on(index);
    return fcntl(state_file, F_OFD_GETLK, &claim) == 0 && claim.l_type != F_UNLCK;
}

void camera_power_on(Camera *camera) {
    camera->registers = (Registers){
        .width = camera->spec.width,
        .height = camera->spec.height,
        .pixel_format = MONO12P,
        .exposure_us = 5000,
        .counter = camera->spec.counter_start,
    };
    camera->plugged = true;
    camera->clock_zero_ns = now_ns();
    camera->next_frame_id = camera->spec.frame_id_start;
}

void camera_release(Camera *camera) {
    camera->registers.acquiring = 0;
    camera->registers.params_locked = 0;
    camera->streaming = false;
    camera->free_buffers = 0;
    camera->underruns = 0;
    camera->taken = camera->sent;
}

bool camera_armed(const Camera *camera) {
    const Registers *set = &camera->registers;
    bool triggered = set->trigger_mode && set->trigger_source == WIRED_LINE;
    return camera->plugged && camera->streaming && set->acquiring && triggered && set->pixel_format == MONO8;
}

static int64_t ticks_at(const Camera *camera, int64_t time_ns) {
    int64_t elapsed_ns = time_ns - camera->clock_zero_ns;
    __int128 clock_ns = elapsed_ns + (int64_t)(elapsed_ns * camera->spec.clock_drift);
    if (camera->power_cycles == 0) {
        clock_ns += camera->spec.clock_offset_ns;
    }
    return (int64_t)(clock_ns * camera->spec.tick_hz / 1000000000);
}

static bool has_chunk(const Camera *camera) {
    return camera->registers.chunk_mode && camera->registers.chunk_enable;
}

static bool within(uint64_t address, size_t size, uint64_t start, size_t length) {
    return address >= start && size <= length && address - start <= length - size;
}

bool camera_read(Camera *camera, uint64_t address, void *data, size_t size) {
    Registers *set = &camera->registers;
    set->payload_bytes = (set->width + camera->spec.row_padding) * set->height;
    set->payload_bytes += has_chunk(camera) ? CHUNK_BYTES : 0;
    if (within(address, size, SPEC_ADDRESS, sizeof(Spec))) {
        memcpy(data, (char *)&camera->spec + (address - SPEC_ADDRESS), size);
        return true;
    }
    if (within(address, size, REGISTERS_ADDRESS, sizeof(Registers))) {
        memcpy(data, (char *)set + (address - REGISTERS_ADDRESS), size);
        return true;
    }
    return false;
}

bool camera_write(Camera *camera, uint64_t address, const void *data, size_t size) {
    Registers *set = &camera->registers;
    if (!within(address, size, REGISTERS_ADDRESS, offsetof(Registers, latched_ticks))) {
        return false;
    }
    bool was_acquiring = set->acquiring;
    memcpy((char *)set + (address - REGISTERS_ADDRESS), data, size);
    if (set->acquiring && !was_acquiring) {
        camera->armed_ns = now_ns();
    }
    if (set->latch) {
        set->latched_ticks = ticks_at(camera, now_ns());
        set->latch = 0;
    }
    /* Like many real cameras, it shortens an exposure to fit the frame period and doesn't say so. */
    if (set->exposure_us * camera->spec.max_rate_hz > 1e6) {
        set->exposure_us = 1e6 / camera->spec.max_rate_hz;
    }
    return true;
}

static Outcome send(Camera *camera, int64_t time_ns, Outcome fate, Frame frame) {
    const Registers *set = &camera->registers;
    frame.id = camera->next_frame_id;
    /* As in GigE Vision 1.x, where 0 is not an ID. */
    camera->next_frame_id = frame.id % 65535 + 1;
    if (fate == LOST) {
        return LOST;
    }
    if (camera->free_buffers == 0) {
        camera->underruns++;
        return UNDERRUN;
    }
    frame.image_offset += set->offset_y * camera->spec.width + set->offset_x;
    frame.width = set->width;
    frame.height = set->height;
    frame.ready_ns = time_ns + camera->spec.latency_ns;
    frame.ticks = camera->spec.has_timestamps ? ticks_at(camera, time_ns) : 0;
    frame.counter = set->counter;
    frame.has_chunk = has_chunk(camera);
    frame.incomplete = fate == INCOMPLETE;
    camera->free_buffers--;
    camera->wire[camera->sent % MAX_BUFFERS] = frame;
    camera->sent++;
    return fate;
}

Outcome camera_pulse(Camera *camera, int64_t time_ns, Outcome fate, Frame frame) {
    Registers *set = &camera->registers;
    /* A pulse may be reported late, and one from before the arming must not show after it. */
    if (!camera->plugged || time_ns < camera->armed_ns) {
        return NOT_ARMED;
    }
    if (fate != UNSEEN && set->counter_source == WIRED_LINE) {
        set->counter = set->counter == camera->spec.counter_max ? 0 : set->counter + 1;
    }
    if (!camera_armed(camera)) {
        return NOT_ARMED;
    }
    if (fate == UNSEEN || fate == MISSED) {
        return fate;
    }
    double rate_hz = camera->spec.max_rate_hz;
    if (rate_hz > 0 && time_ns - camera->exposed_ns < (int64_t)(1e9 / rate_hz)) {
        return TOO_FAST;
    }
    camera->exposed_ns = time_ns;
    return send(camera, time_ns, fate, frame);
}
