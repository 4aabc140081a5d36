#include "board.h"

#include <avr/interrupt.h>
#include <avr/io.h>

#define ENCODER_PINS (_BV(PB0) | _BV(PB1)) /* A on D8, B on D9 */
#define TRIGGER_PIN _BV(PD4)
#define FLASH_PIN _BV(PD5)

#define TICKS_PER_US 2
#define TRIGGER_TICKS (100 * TICKS_PER_US)
#define GUARD_TICKS (8 * TICKS_PER_US) /* as long as two interrupts in a row */
#define BOTH_CHANGED 2

/* Indexed by the lines before and the lines now. A leads B going forward. */
static const int8_t STEPS[16] = {
    0, 1, -1, BOTH_CHANGED, -1, 0, BOTH_CHANGED, 1, 1, BOTH_CHANGED, 0, -1, BOTH_CHANGED, -1, 1, 0,
};

static uint8_t lines_before;
static volatile uint16_t short_edges;
static volatile uint16_t missed;
static uint16_t ticks_seen;

/* The clock wraps a second after boot, so that a fault in handling that shows at once. */
static reading_t latest = {.time_us = -1000000UL};

ISR(PCINT0_vect) {
    uint8_t lines = PINB & ENCODER_PINS;
    int8_t step = STEPS[(uint8_t)(lines_before | lines)];
    lines_before = lines << 2;
    if (step == BOTH_CHANGED) {
        missed++;
    } else {
        short_edges += step;
    }
}

/* Wakes the main loop every millisecond. */
EMPTY_INTERRUPT(TIMER0_OVF_vect)

void board_start(void) {
    DDRD |= TRIGGER_PIN | FLASH_PIN;
    PORTB |= ENCODER_PINS;
    TCCR0B = _BV(CS01) | _BV(CS00);
    TIMSK0 = _BV(TOIE0);
    TCCR1A = 0;
    TCCR1B = _BV(CS11);
    ticks_seen = TCNT1;
    PCMSK0 = ENCODER_PINS;
    PCICR = _BV(PCIE0);
    lines_before = (PINB & ENCODER_PINS) << 2;
}

static reading_t extend(uint16_t edges, uint16_t ticks) {
    uint16_t elapsed_us = (uint16_t)(ticks - ticks_seen) / TICKS_PER_US;
    ticks_seen += elapsed_us * TICKS_PER_US;
    latest.time_us += elapsed_us;
    latest.edges += (int16_t)(edges - (uint16_t)latest.edges);
    return latest;
}

static uint16_t read_whole(const volatile uint16_t *counter) {
    cli();
    uint16_t value = *counter;
    sei();
    return value;
}

reading_t board_read(void) {
    return extend(read_whole(&short_edges), TCNT1);
}

uint16_t board_missed(void) {
    return read_whole(&missed);
}

static inline void wait_until(uint16_t ticks) {
    while ((int16_t)(TCNT1 - ticks) < 0) {
    }
}

/* Interrupts are off only for the last moment: the edge is on time and the encoder is still counted. */
static inline void set_pins_at(uint16_t ticks, uint8_t pins) {
    uint8_t port = (PORTD & ~(TRIGGER_PIN | FLASH_PIN)) | pins;
    wait_until(ticks - GUARD_TICKS);
    cli();
    wait_until(ticks);
    PORTD = port;
    sei();
}

reading_t board_pulse(uint16_t flash_delay_us, uint16_t flash_width_us) {
    cli();
    uint16_t start = TCNT1;
    PORTD |= TRIGGER_PIN;
    uint16_t edges = short_edges;
    sei();
    if (flash_width_us) {
        uint16_t flash_start = start + flash_delay_us * TICKS_PER_US;
        set_pins_at(flash_start, TRIGGER_PIN | FLASH_PIN);
        set_pins_at(flash_start + flash_width_us * TICKS_PER_US, TRIGGER_PIN);
    }
    wait_until(start + TRIGGER_TICKS);
    PORTD &= ~TRIGGER_PIN;
    return extend(edges, start);
}
