#include "history.h"

#include "link.h"

#define SEAL 0x5EA1ED01UL
#define OUTLASTS_RESET __attribute__((section(".noinit")))

typedef struct {
    uint32_t count;
    uint32_t time_us;
} latch_t;

static tally_t tally OUTLASTS_RESET;
static latch_t latches[HISTORY] OUTLASTS_RESET;
static uint8_t kept_before_pulse;
static uint8_t unreported;
static resend_t wanted;

static uint32_t seal(void) {
    return tally.session ^ tally.pulses ^ SEAL;
}

const tally_t *history_tally(void) {
    return &tally;
}

void history_start(void) {
    if (tally.seal != seal() || tally.kept > HISTORY) {
        history_begin(0, 0);
    }
}

void history_begin(uint32_t session, uint32_t first_number) {
    tally.kept = 0;
    tally.session = session;
    tally.pulses = first_number;
    tally.seal = seal();
    unreported = 0;
    wanted.reports = 0;
}

/* A flash is a likely moment for a reset. The pulse is then counted, but has no latch to offer. */
void history_count(void) {
    kept_before_pulse = tally.kept;
    tally.kept = 0;
    tally.pulses++;
    tally.seal = seal();
}

void history_store(uint32_t count, uint32_t time_us) {
    latches[(tally.pulses - 1) % HISTORY] = (latch_t){count, time_us};
    tally.kept = kept_before_pulse + (kept_before_pulse < HISTORY);
    unreported += unreported < HISTORY;
}

void history_resend(const resend_t *resend) {
    wanted = *resend;
}

static void send(uint32_t number) {
    const latch_t *latch = &latches[number % HISTORY];
    report_t report = {tally.session, number, latch->count, latch->time_us};
    link_send(REPORT, UNASKED, &report, sizeof report);
}

void history_report(void) {
    if (!link_has_room()) {
        return;
    }
    if (unreported) {
        send(tally.pulses - unreported--);
    } else if (wanted.reports) {
        int32_t age = tally.pulses - wanted.first_number;
        if (age > tally.kept) {
            age = tally.kept;
        }
        if (age > 0) {
            send(tally.pulses - age);
            wanted.first_number = tally.pulses - age + 1;
        }
        wanted.reports--;
    }
}
