/* The pins and timers: encoder, clock, trigger and flash. */
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t edges;
    uint32_t time_us;
} reading_t;

void board_start(void);

/* Call at least every 30 ms, because it extends 16-bit counters. */
reading_t board_read(void);

/* How often both encoder lines had changed at once, which loses two edges. */
uint16_t board_missed(void);

/* Sends one trigger pulse, and returns the reading at its rising edge. A width of 0 is no flash. */
reading_t board_pulse(uint16_t flash_delay_us, uint16_t flash_width_us);
