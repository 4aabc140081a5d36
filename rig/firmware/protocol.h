/* The messages, as rig/sync/protocol.py has them. The AVR is little-endian and pads nothing. */
#pragma once

#include <stdint.h>

#define PROTOCOL_VERSION 1
#define UNASKED 0
#define PITCH_ONE 4096L

enum { IDENTIFY = 0x01, CONFIGURE, DRIVE, SHOOT, RESEND };
enum { HELLO = 0x81, STATUS, REPORT };
enum { MODE_IDLE, MODE_DISTANCE, MODE_TIME, MODE_COMMAND, MODE_BOOTED };

typedef struct {
    uint32_t session;
    uint32_t first_number;
    uint32_t origin;
    uint32_t count_slack;
    uint32_t pitch;
    uint32_t period_us;
    uint32_t interval_us;
    uint16_t flash_delay_us;
    uint16_t flash_width_us;
    uint16_t silence_ms;
    uint8_t reversed;
    uint8_t zero;
} configure_t;

typedef struct {
    uint32_t session;
    uint8_t mode;
} drive_t;

typedef struct {
    uint32_t session;
    uint32_t number;
    uint8_t flash;
} shoot_t;

typedef struct {
    uint32_t first_number;
    uint8_t reports;
} resend_t;

typedef struct {
    char firmware[24];
    uint32_t max_edges_per_s;
    uint16_t max_flash_us;
    uint16_t max_delay_us;
    uint16_t min_interval_us;
    uint8_t max_duty_percent;
    uint8_t history;
} hello_t;

typedef struct {
    uint32_t session;
    uint32_t pulses;
    uint32_t count;
    uint32_t edges;
    uint32_t time_us;
    uint32_t count_slack;
    uint16_t missed;
    uint16_t overruns;
    uint8_t pauses;
    uint8_t kept;
    uint8_t mode;
} status_t;

typedef struct {
    uint32_t session;
    uint32_t number;
    uint32_t count;
    uint32_t time_us;
} report_t;

typedef struct {
    uint8_t version;
    uint8_t type;
    uint8_t sequence;
    union {
        configure_t configure;
        drive_t drive;
        shoot_t shoot;
        resend_t resend;
    };
} command_t;
