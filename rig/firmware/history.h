/* The session's pulses. They outlast a reset that leaves the power on, so the host can count them all. */
#pragma once

#include "protocol.h"

#define HISTORY 128

typedef struct {
    uint32_t session;
    uint32_t pulses;
    uint32_t seal;
    uint8_t kept;
} tally_t;

const tally_t *history_tally(void);
void history_start(void);
void history_begin(uint32_t session, uint32_t first_number);

/* Call the first just before a pulse, and the second after it. */
void history_count(void);
void history_store(uint32_t count, uint32_t time_us);

void history_resend(const resend_t *resend);

/* Sends the next report that is waiting, new ones first. */
void history_report(void);
