/* An ATmega328P under simavr, with a driven encoder and watched pins. sim/serial/simavr.py calls it. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

#define CLOCK_HZ 16000000
#define BYTE_CYCLES (11 * CLOCK_HZ / 115200) /* fed at the full line rate, simavr's UART overflows */
#define RAM_START 0x100
#define RAM_SIZE 0x800
#define TRIGGER_BIT 4
#define FLASH_BIT 5
#define QUEUE 65536
#define MAX_PULSES 256

typedef struct {
    uint64_t cycle;
    uint64_t flash_delay_cycles;
    uint64_t flash_width_cycles;
} pulse_t;

typedef struct {
    avr_t *avr;
    avr_irq_t *line_a;
    avr_irq_t *line_b;
    avr_irq_t *serial_in;
    int64_t edges;
    double shaft;
    double shaft_goal;
    uint64_t shaft_cycle;
    uint64_t goal_cycle;
    uint8_t incoming[QUEUE];
    uint16_t incoming_in;
    uint16_t incoming_out;
    uint8_t outgoing[QUEUE];
    int outgoing_size;
    pulse_t pulse;
    pulse_t pulses[MAX_PULSES];
    int pulse_count;
} board_t;

static void on_trigger(avr_irq_t *irq, uint32_t high, void *param) {
    board_t *board = param;
    if (high && !irq->value) {
        board->pulse = (pulse_t){.cycle = board->avr->cycle};
    } else if (!high && irq->value && board->pulse_count < MAX_PULSES) {
        board->pulses[board->pulse_count++] = board->pulse;
    }
}

static void on_flash(avr_irq_t *irq, uint32_t high, void *param) {
    board_t *board = param;
    uint64_t since = board->avr->cycle - board->pulse.cycle;
    if (high && !irq->value) {
        board->pulse.flash_delay_cycles = since;
    } else if (!high && irq->value) {
        board->pulse.flash_width_cycles = since - board->pulse.flash_delay_cycles;
    }
}

static void on_byte(avr_irq_t *irq, uint32_t byte, void *param) {
    board_t *board = param;
    if (board->outgoing_size < QUEUE) {
        board->outgoing[board->outgoing_size++] = byte;
    }
}

static avr_cycle_count_t feed_serial(avr_t *avr, avr_cycle_count_t when, void *param) {
    board_t *board = param;
    if (board->incoming_out != board->incoming_in) {
        avr_raise_irq(board->serial_in, board->incoming[board->incoming_out++]);
    }
    return when + BYTE_CYCLES;
}

/* Gray code, with A leading B going forward. */
static void set_lines(board_t *board) {
    avr_raise_irq(board->line_a, ((board->edges + 1) >> 1) & 1);
    avr_raise_irq(board->line_b, (board->edges >> 1) & 1);
}

/* The cycle of the next edge on the way to the goal, or 0 if there is none. */
static uint64_t next_edge(const board_t *board) {
    if (board->edges == (int64_t)floor(board->shaft_goal)) {
        return 0;
    }
    double edge = board->edges + (board->shaft_goal > board->edges);
    double share = (edge - board->shaft) / (board->shaft_goal - board->shaft);
    uint64_t cycles = fmax(0, fmin(share, 1)) * (board->goal_cycle - board->shaft_cycle);
    return board->shaft_cycle + 1 + cycles;
}

static avr_cycle_count_t turn(avr_t *avr, avr_cycle_count_t when, void *param) {
    board_t *board = param;
    board->edges += board->shaft_goal > board->edges ? 1 : -1;
    set_lines(board);
    uint64_t next = next_edge(board);
    return next && next <= when ? when + 1 : next;
}

static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *param) {
    return 0;
}

/* simavr would sleep in real time when the firmware does. */
static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {
}

void board_close(board_t *board) {
    avr_terminate(board->avr);
    free(board->avr);
    free(board);
}

/* Memory comes from `before`, as after a reset, or else is rubbish, as at power-on. */
board_t *board_open(const char *hex_path, double shaft, const board_t *before) {
    uint32_t size;
    uint32_t address;
    uint8_t *code = read_ihex_file(hex_path, &size, &address);
    if (!code) {
        return NULL;
    }
    board_t *board = calloc(1, sizeof *board);
    avr_t *avr = avr_make_mcu_by_name("atmega328p");
    board->avr = avr;
    avr_init(avr);
    avr->frequency = CLOCK_HZ;
    avr->sleep = skip_sleep;
    avr_loadcode(avr, code, size, address);
    free(code);
    for (int at = RAM_START; at < RAM_START + RAM_SIZE; at++) {
        avr->data[at] = before ? before->avr->data[at] : at * 37;
    }

    uint32_t no_echo_and_no_sleep = 0;
    uint32_t uart = AVR_IOCTL_UART_GETIRQ('0');
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_echo_and_no_sleep);
    board->serial_in = avr_io_getirq(avr, uart, UART_IRQ_INPUT);
    avr_irq_register_notify(avr_io_getirq(avr, uart, UART_IRQ_OUTPUT), on_byte, board);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), TRIGGER_BIT), on_trigger, board);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), FLASH_BIT), on_flash, board);

    board->line_a = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), 0);
    board->line_b = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), 1);
    board->edges = floor(shaft);
    board->shaft_goal = shaft;
    /* Without this, simavr lets the pull-ups that the firmware turns on win over the encoder. */
    avr_ioport_external_t driven = {.name = 'B', .mask = 3};
    driven.value = (((board->edges + 1) >> 1) & 1) | (board->edges & 2);
    avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('B'), &driven);
    set_lines(board);
    return board;
}

/* Returns how many pulses it wrote, or -1 if the firmware has crashed. */
int board_run(board_t *board, uint64_t until_cycle, double shaft, pulse_t *pulses) {
    avr_t *avr = board->avr;
    board->shaft = board->shaft_goal;
    board->shaft_cycle = board->goal_cycle;
    board->shaft_goal = shaft;
    board->goal_cycle = until_cycle;
    uint64_t edge = next_edge(board);
    avr_cycle_timer_cancel(avr, turn, board);
    if (edge) {
        avr_cycle_timer_register(avr, edge > avr->cycle ? edge - avr->cycle : 1, turn, board);
    }
    /* Checked each time, because a watchdog reset cancels every timer. */
    if (!avr_cycle_timer_status(avr, feed_serial, board)) {
        avr_cycle_timer_register(avr, BYTE_CYCLES, feed_serial, board);
    }
    if (until_cycle > avr->cycle) {
        avr_cycle_timer_register(avr, until_cycle - avr->cycle, wake, board);
    }
    while (avr->cycle < until_cycle) {
        int state = avr_run(avr);
        if (state == cpu_Crashed || state == cpu_Done) {
            return -1;
        }
    }
    int count = board->pulse_count;
    memcpy(pulses, board->pulses, count * sizeof *pulses);
    board->pulse_count = 0;
    return count;
}

/* Returns how many bytes it wrote to `sent`, which holds QUEUE of them. */
int board_exchange(board_t *board, const uint8_t *received, int size, uint8_t *sent) {
    for (int index = 0; index < size; index++) {
        board->incoming[board->incoming_in++] = received[index];
    }
    int sent_size = board->outgoing_size;
    memcpy(sent, board->outgoing, sent_size);
    board->outgoing_size = 0;
    return sent_size;
}
