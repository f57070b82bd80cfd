/*
 * InfiniPath QLE7140: the board's two-wire EEPROM.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_QLE7140_EEPROM_H
#define HW_QLE7140_EEPROM_H

#include "hw/qle7140/regs.h"
#include "migration/vmstate.h"

typedef struct QleEeprom {
    uint8_t bytes[QLE_EEPROM_BYTES];
    uint8_t phase;
    uint8_t offset;
    uint8_t shifted_in;
    uint8_t clocks;         /* of this byte; the ninth acknowledges it */
    bool scl;
    bool sda;               /* as the chip drives it */
    bool pulls_sda;
} QleEeprom;

extern const VMStateDescription vmstate_qle_eeprom;

void qle_eeprom_init(QleEeprom *eeprom, uint64_t guid, unsigned serial);
void qle_eeprom_set_lines(QleEeprom *eeprom, bool scl, bool sda);

#endif
