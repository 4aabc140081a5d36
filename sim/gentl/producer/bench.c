/* What Python calls to drive the cameras, so that only C needs to know the shared memory's layout. */
#include "camera.h"

EXPORT size_t bench_bytes(void) {
    return sizeof(Bench);
}

EXPORT void bench_add(Bench *bench, const Spec *spec) {
    Camera *camera = &bench->cameras[bench->count];
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&camera->mutex, &shared);
    pthread_mutexattr_destroy(&shared);
    camera->spec = *spec;
    camera_power_on(camera);
    bench->order[bench->count] = bench->count;
    bench->count++;
}

EXPORT void bench_list_at(Bench *bench, int position, int index) {
    bench->order[position] = index;
}

EXPORT void bench_plug(Bench *bench, int index, bool plugged) {
    Camera *camera = &bench->cameras[index];
    camera_lock(camera);
    if (camera->plugged && !plugged) {
        camera->plugged = false;
        camera->power_cycles++;
    } else if (!camera->plugged && plugged) {
        camera_power_on(camera);
    }
    camera_unlock(camera);
}

EXPORT bool bench_armed(Bench *bench, int index, int state_file) {
    Camera *camera = &bench->cameras[index];
    camera_lock(camera);
    bool armed = camera_armed(camera);
    camera_unlock(camera);
    return armed && camera_claimed(state_file, index);
}

EXPORT int64_t bench_waiting(Bench *bench, int index) {
    Camera *camera = &bench->cameras[index];
    camera_lock(camera);
    int64_t waiting = camera->sent - camera->taken;
    camera_unlock(camera);
    return waiting;
}

EXPORT int bench_pulse(Bench *bench, int index, int state_file, int64_t time_ns, int fate,
                       int64_t image_offset, bool has_stamp, uint64_t stamp) {
    Camera *camera = &bench->cameras[index];
    Frame frame = {.image_offset = image_offset, .has_stamp = has_stamp, .stamp = stamp};
    camera_lock(camera);
    if (camera->streaming && !camera_claimed(state_file, index)) {
        camera_release(camera);
    }
    Outcome outcome = camera_pulse(camera, time_ns, fate, frame);
    camera_unlock(camera);
    return outcome;
}
