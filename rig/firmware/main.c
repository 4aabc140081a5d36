/* The sync controller. Interrupts only count edges and collect bytes; all else happens in this loop. */
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "board.h"
#include "history.h"
#include "link.h"
#include "triggers.h"

static const hello_t IDENTITY = {
    .firmware = "tunnelrig-328p 1.0",
    .max_edges_per_s = 60000, /* a margin below what tests/benchmarks/firmware_rate.py measures */
    .max_flash_us = MAX_FLASH_US,
    .max_delay_us = MAX_DELAY_US,
    .min_interval_us = MIN_INTERVAL_US,
    .max_duty_percent = MAX_DUTY_PERCENT,
    .history = HISTORY,
};

static void send_status(uint8_t sequence) {
    status_t status = triggers_status();
    link_send(STATUS, sequence, &status, sizeof status);
}

static void obey(const command_t *command, uint8_t size) {
    if (command->version != PROTOCOL_VERSION || command->type == IDENTIFY) {
        link_send(HELLO, command->sequence, &IDENTITY, sizeof IDENTITY);
    } else if (command->type == CONFIGURE && size == sizeof(configure_t)) {
        triggers_configure(&command->configure);
        send_status(command->sequence);
    } else if (command->type == DRIVE && size == sizeof(drive_t)) {
        triggers_drive(&command->drive);
        triggers_step();
        history_report();
        send_status(command->sequence);
    } else if (command->type == SHOOT && size == sizeof(shoot_t)) {
        triggers_shoot(&command->shoot);
    } else if (command->type == RESEND && size == sizeof(resend_t)) {
        history_resend(&command->resend);
    }
}

int main(void) {
    /* A hang with the flash lit ends in a reset, which releases the pin. */
    MCUSR = 0;
    wdt_enable(WDTO_60MS);
    board_start();
    link_start();
    history_start();
    sei();
    link_send(HELLO, UNASKED, &IDENTITY, sizeof IDENTITY);
    for (;;) {
        wdt_reset();
        uint8_t size;
        const command_t *command = link_receive(&size);
        triggers_step();
        if (command) {
            obey(command, size);
            triggers_step();
        }
        history_report();
        if (!link_work()) {
            sleep_mode();
        }
    }
}
