/* Loaded into the product's processes alone. It tells what they sync and make, stalls their disk, and steps their
 * wall clock. SHIM names a folder: `control` holds the struct below, `log` is appended to, and `out` is the disk. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

enum { WRITES = 1, SYNCS = 2 };

static volatile struct {
    int64_t step_s;
    int64_t stalled; /* WRITES, SYNCS or both */
} *control;
static char log_path[PATH_MAX];
static char folder[PATH_MAX];
static char disk[PATH_MAX];
static int (*real_clock)(clockid_t, struct timespec *);

__attribute__((constructor)) static void begin(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/control", getenv("SHIM"));
    snprintf(log_path, sizeof log_path, "%s/log", getenv("SHIM"));
    snprintf(folder, sizeof folder, "%s", getenv("SHIM"));
    snprintf(disk, sizeof disk, "%s/out", getenv("SHIM"));
    int file = open(path, O_RDONLY);
    control = mmap(NULL, sizeof *control, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!real_clock) {
        real_clock = REAL(clock_gettime);
    }
    int status = real_clock(clock, now);
    if (control && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        now->tv_sec += control->step_s;
    }
    return status;
}

int gettimeofday(struct timeval *now, void *zone) {
    struct timespec exact;
    clock_gettime(CLOCK_REALTIME, &exact);
    TIMESPEC_TO_TIMEVAL(now, &exact);
    return 0;
}

time_t time(time_t *into) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (into) {
        *into = now.tv_sec;
    }
    return now.tv_sec;
}

static void tell(const char *what, long size, const char *place, const char *name) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int file = open(log_path, O_WRONLY | O_APPEND | O_CREAT, 0600);
    dprintf(file, "%s %ld%09ld %ld %s/%s\n", what, now.tv_sec, now.tv_nsec, size, place, name);
    close(file);
}

/* Whether the file is on the disk. If so, it returns only once any stall is over. */
static int reach(int file, char *path, int calls) {
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = 0;
    int is_ours = strncmp(path, disk, strlen(disk)) == 0;
    while (is_ours && (control->stalled & calls)) {
        usleep(10000);
    }
    return is_ours;
}

/* Only what was there before the call counts as synced, and only once it has returned. */
static int synced(int file, int (*real)(int)) {
    char path[PATH_MAX];
    struct stat before;
    struct dirent **entries = NULL;
    int is_ours = reach(file, path, SYNCS) || strcmp(path, folder) == 0;
    fstat(file, &before);
    int count = is_ours && S_ISDIR(before.st_mode) ? scandir(path, &entries, NULL, NULL) : 0;
    int status = real(file);
    for (int at = 0; at < count; at++) {
        if (!status) {
            tell("name", 0, path, entries[at]->d_name);
        }
        free(entries[at]);
    }
    free(entries);
    if (!status && S_ISREG(before.st_mode)) {
        tell("data", before.st_size, path, "");
    }
    return status;
}

int fsync(int file) {
    return synced(file, REAL(fsync));
}

int fdatasync(int file) {
    return synced(file, REAL(fdatasync));
}

ssize_t writev(int file, const struct iovec *parts, int count) {
    char path[PATH_MAX];
    reach(file, path, WRITES);
    return REAL(writev)(file, parts, count);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t at) {
    char path[PATH_MAX];
    reach(file, path, WRITES);
    return REAL(pwrite64)(file, data, size, at);
}

int mkdir(const char *path, mode_t mode) {
    int status = REAL(mkdir)(path, mode);
    if (!status) {
        tell("made", 0, path, "");
    }
    return status;
}

int shm_open(const char *name, int flags, mode_t mode) {
    tell("made", 0, "/dev/shm", name);
    return REAL(shm_open)(name, flags, mode);
}
