#include "triggers.h"

#include <stdbool.h>

#include "board.h"
#include "history.h"

#define MAX_PITCH (PITCH_ONE << 17)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static configure_t setup;
static uint8_t mode = MODE_BOOTED;
static reading_t now;
static int32_t phase; /* the way gone since the mark before the next one */
static int32_t rearm_phase;
static uint32_t next_us;
static uint32_t heard_us;
static uint32_t fired_us;
static bool due;
static bool with_flash;
static bool starting;
static bool resting;
static bool paused;
static uint8_t pauses;
static uint16_t overruns;
static uint16_t missed_before;

static uint32_t forward(uint32_t edges) {
    return setup.reversed ? -edges : edges;
}

static bool is_ours(uint32_t session) {
    return mode != MODE_BOOTED && session == setup.session;
}

void triggers_configure(const configure_t *configure) {
    setup = *configure;
    setup.pitch = MIN(MAX(setup.pitch, PITCH_ONE), MAX_PITCH);
    setup.flash_delay_us = MIN(setup.flash_delay_us, MAX_DELAY_US);
    setup.flash_width_us = MIN(setup.flash_width_us, MAX_FLASH_US);
    setup.interval_us = MAX(setup.interval_us, setup.flash_width_us * (100UL / MAX_DUTY_PERCENT));
    setup.interval_us = MAX(setup.interval_us, MIN_INTERVAL_US);
    setup.period_us = MAX(setup.period_us, setup.interval_us);
    history_begin(setup.session, setup.first_number);
    mode = MODE_IDLE;
    due = false;
    starting = false;
    paused = false;
    pauses = 0;
    overruns = 0;
    missed_before = board_missed();
    heard_us = now.time_us;
}

static void want_pulse(bool flash) {
    overruns += due;
    due = !paused;
    with_flash = flash;
}

void triggers_drive(const drive_t *drive) {
    if (!is_ours(drive->session) || drive->mode >= MODE_BOOTED) {
        return;
    }
    heard_us = now.time_us;
    paused = false;
    if (drive->mode != mode) {
        mode = drive->mode;
        starting = mode != MODE_IDLE;
        due = false;
    }
    if (starting && !due) {
        want_pulse(true);
    }
}

void triggers_shoot(const shoot_t *shoot) {
    if (is_ours(shoot->session) && shoot->number == history_tally()->pulses && !due) {
        want_pulse(shoot->flash);
    }
}

/* Marks lie a pitch apart. After a pulse, only backing up by a whole pitch arms those behind again. */
static void follow_wheel(int16_t moved) {
    phase += moved * PITCH_ONE;
    while (phase < rearm_phase) {
        phase += setup.pitch - rearm_phase;
        rearm_phase = 0;
    }
    while (phase >= (int32_t)setup.pitch) {
        phase -= setup.pitch;
        rearm_phase = -setup.pitch;
        want_pulse(true);
    }
}

static void fire(void) {
    history_count();
    reading_t latch = board_pulse(setup.flash_delay_us, with_flash ? setup.flash_width_us : 0);
    if (setup.zero) {
        setup.origin = latch.edges;
        setup.zero = false;
    }
    history_store(forward(latch.edges - setup.origin), latch.time_us);
    if (starting) {
        now = latch;
        phase = 0;
        rearm_phase = -setup.pitch;
        next_us = latch.time_us + setup.period_us;
    }
    fired_us = latch.time_us;
    starting = false;
    due = false;
    resting = true;
}

void triggers_step(void) {
    uint32_t edges_before = now.edges;
    now = board_read();
    if (mode == MODE_BOOTED) {
        return;
    }
    if (!paused && now.time_us - heard_us > setup.silence_ms * 1000UL) {
        paused = true;
        due = false;
        pauses += mode != MODE_IDLE;
    }
    if (mode == MODE_DISTANCE && !starting) {
        follow_wheel(forward(now.edges - edges_before));
    }
    if (mode == MODE_TIME && !starting && (int32_t)(now.time_us - next_us) >= 0) {
        next_us += setup.period_us;
        want_pulse(true);
    }
    if (resting && now.time_us - fired_us >= setup.interval_us) {
        resting = false;
    }
    if (due && !resting) {
        fire();
    }
}

status_t triggers_status(void) {
    const tally_t *tally = history_tally();
    reading_t reading = board_read();
    return (status_t){
        .session = tally->session,
        .pulses = tally->pulses,
        .count = forward(reading.edges - setup.origin),
        .edges = reading.edges,
        .time_us = reading.time_us,
        .count_slack = setup.count_slack,
        .missed = board_missed() - missed_before,
        .overruns = overruns,
        .pauses = pauses,
        .kept = tally->kept,
        .mode = mode,
    };
}
