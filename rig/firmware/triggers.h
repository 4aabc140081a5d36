/* When to fire. The limits hold whatever the host asks for. */
#pragma once

#include "protocol.h"

#define MAX_FLASH_US 2000
#define MAX_DELAY_US 2000
#define MIN_INTERVAL_US 2000
#define MAX_DUTY_PERCENT 5

void triggers_configure(const configure_t *configure);
void triggers_drive(const drive_t *drive);
void triggers_shoot(const shoot_t *shoot);
void triggers_step(void);
status_t triggers_status(void);
