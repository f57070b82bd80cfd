/*
 * The management interface of a QSFP28 cable, after SFF-8636.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_HFI1_QSFP_MODULE_H
#define HW_HFI1_QSFP_MODULE_H

#include "hw/i2c/i2c.h"

#define TYPE_QSFP_MODULE "hfi1-qsfp"
OBJECT_DECLARE_SIMPLE_TYPE(QsfpModule, QSFP_MODULE)

typedef enum QsfpMedium { QSFP_COPPER, QSFP_OPTICAL } QsfpMedium;

typedef enum QsfpAlarm {
    QSFP_TOO_HOT,
    QSFP_TOO_COLD,
    QSFP_HIGH_VOLTAGE,
    QSFP_LOW_VOLTAGE,
    QSFP_LOW_RX_POWER,
} QsfpAlarm;

enum { QSFP_PAGE_BYTES = 128, QSFP_UPPER_PAGES = 4 };

struct QsfpModule {
    I2CSlave parent_obj;

    QsfpMedium medium;
    uint32_t serial;
    int64_t deaf_until_us;  /* an injected fault */

    bool powered;       /* plugged in, and not held in reset */
    bool interrupting;
    bool expects_offset;
    uint8_t offset;
    uint8_t memory[(1 + QSFP_UPPER_PAGES) * QSFP_PAGE_BYTES];
};

extern const VMStateDescription vmstate_qsfp_module;

void qsfp_module_set_power(QsfpModule *module, bool powered);
void qsfp_module_raise_alarm(QsfpModule *module, QsfpAlarm alarm);

#endif
