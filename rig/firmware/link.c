#include "link.h"

#include <avr/interrupt.h>
#include <avr/io.h>
#include <stddef.h>
#include <string.h>

#define BAUD 115200UL
#define HEADER 3
#define CRC_SIZE 4
#define STUFFING 3 /* two delimiters and the first COBS code */
#define LONGEST 48
#define RING 128
#define POLYNOMIAL 0xEDB88320UL

static volatile uint8_t received[RING];
static volatile uint8_t received_in;
static uint8_t received_out;
static uint8_t sending[RING];
static uint8_t sending_in;
static uint8_t sending_out;
static uint8_t frame[LONGEST];
static uint8_t frame_size;
static uint32_t nibble_crcs[16];

/* An overflow spoils a frame, which then fails its CRC. */
ISR(USART_RX_vect) {
    received[received_in++ % RING] = UDR0;
}

void link_start(void) {
    for (uint8_t nibble = 0; nibble < 16; nibble++) {
        uint32_t crc = nibble;
        for (uint8_t bit = 0; bit < 4; bit++) {
            crc = (crc >> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
        }
        nibble_crcs[nibble] = crc;
    }
    UCSR0A = _BV(U2X0);
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UBRR0 = (F_CPU / 8 + BAUD / 2) / BAUD - 1;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

static uint32_t crc32(const uint8_t *bytes, uint8_t size) {
    uint32_t crc = UINT32_MAX;
    while (size--) {
        crc ^= *bytes++;
        crc = (crc >> 4) ^ nibble_crcs[crc & 15];
        crc = (crc >> 4) ^ nibble_crcs[crc & 15];
    }
    return ~crc;
}

/* Each COBS code is the distance to the next, and stands for a zero. The body starts at frame[1]. */
static bool unstuff_and_check(uint8_t size) {
    if (size < 1 + HEADER + CRC_SIZE || size > LONGEST) {
        return false;
    }
    uint16_t at = 0;
    while (at < size) {
        uint8_t code = frame[at];
        frame[at] = 0;
        at += code;
    }
    uint32_t crc;
    memcpy(&crc, frame + size - CRC_SIZE, CRC_SIZE);
    return at == size && crc == crc32(frame + 1, size - 1 - CRC_SIZE);
}

const command_t *link_receive(uint8_t *payload_size) {
    while (received_out != received_in) {
        uint8_t byte = received[received_out++ % RING];
        uint8_t size = frame_size;
        if (byte == 0) {
            frame_size = 0;
            *payload_size = size - 1 - HEADER - CRC_SIZE;
            return unstuff_and_check(size) ? (const command_t *)(frame + 1) : NULL;
        }
        if (size < LONGEST) {
            frame[size] = byte;
        }
        if (size <= LONGEST) {
            frame_size++;
        }
    }
    return NULL;
}

static uint8_t room(void) {
    return RING - (uint8_t)(sending_in - sending_out);
}

void link_send(uint8_t type, uint8_t sequence, const void *payload, uint8_t size) {
    uint8_t body[LONGEST] = {PROTOCOL_VERSION, type, sequence};
    memcpy(body + HEADER, payload, size);
    size += HEADER;
    uint32_t crc = crc32(body, size);
    memcpy(body + size, &crc, CRC_SIZE);
    size += CRC_SIZE;
    if (room() < size + STUFFING) {
        return;
    }
    sending[sending_in++ % RING] = 0;
    uint8_t code_at = sending_in++;
    for (uint8_t index = 0; index <= size; index++) {
        uint8_t byte = index < size ? body[index] : 0;
        if (byte == 0) {
            sending[code_at % RING] = sending_in - code_at;
            code_at = sending_in;
        }
        sending[sending_in++ % RING] = byte;
    }
}

bool link_has_room(void) {
    return room() >= 2 * LONGEST;
}

bool link_work(void) {
    if (sending_out != sending_in && (UCSR0A & _BV(UDRE0))) {
        UDR0 = sending[sending_out++ % RING];
    }
    return sending_out != sending_in || received_out != received_in;
}
