/* Frames on the serial port: COBS between zero bytes, with a CRC-32. */
#pragma once

#include <stdbool.h>

#include "protocol.h"

void link_start(void);

/* The next sound command and the size of its payload, or NULL. It lasts until the next call. */
const command_t *link_receive(uint8_t *payload_size);

/* Queues a frame, or drops it whole if it doesn't fit. */
void link_send(uint8_t type, uint8_t sequence, const void *payload, uint8_t size);

/* Whether a report would leave room for an answer to the host. */
bool link_has_room(void);

/* Feeds the port, and says whether there is more to send or to receive. */
bool link_work(void);
