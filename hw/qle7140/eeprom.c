/*
 * InfiniPath QLE7140: the board's two-wire EEPROM.
 *
 * It has no bus address: the first byte of a transfer is the offset. QEMU's
 * I2C bus cannot carry that, since it takes address 0 as a broadcast.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bitops.h"
#include "qemu/bswap.h"
#include "eeprom.h"

enum { IDLE, ADDRESSING, READING, WRITING };
enum { FORMAT_VERSION = 2, ACKNOWLEDGED = BITS_PER_BYTE + 1 };

typedef struct Contents {
    uint8_t version;
    uint8_t checksum;
    uint8_t length;
    uint8_t guid[8];
    uint8_t guid_count;
    char serial[12];
    char made[8];
    char tested[8];
    uint8_t error_log[4];
    uint8_t hours[2];
    char comment[32];
    char serial_prefix[4];
} Contents;

void qle_eeprom_init(QleEeprom *eeprom, uint64_t guid, unsigned serial)
{
    Contents contents = {
        FORMAT_VERSION, .length = sizeof(contents), .guid_count = 1,
        .made = "20070101", .tested = "20070101",
        .comment = "Tested successfully",
    };
    uint8_t sum = 0;

    stq_be_p(contents.guid, guid);
    snprintf(contents.serial, sizeof(contents.serial), "%08u", serial);
    *eeprom = (QleEeprom) { .scl = true, .sda = true };
    memcpy(eeprom->bytes, &contents, sizeof(contents));
    for (size_t i = 0; i < sizeof(contents); i++) {
        sum += eeprom->bytes[i];
    }
    eeprom->bytes[offsetof(Contents, checksum)] = ~sum;
}

static uint8_t *current_byte(QleEeprom *eeprom)
{
    return &eeprom->bytes[eeprom->offset % QLE_EEPROM_BYTES];
}

static void clock_rose(QleEeprom *eeprom)
{
    bool level = eeprom->sda && !eeprom->pulls_sda;

    if (eeprom->clocks++ < BITS_PER_BYTE) {
        eeprom->shifted_in = eeprom->shifted_in << 1 | level;
    } else if (level) {
        /* Not acknowledged: the reader has had enough. */
        eeprom->phase = IDLE;
    }
}

static void finish_byte(QleEeprom *eeprom)
{
    eeprom->pulls_sda = eeprom->phase != READING;
    if (eeprom->phase == ADDRESSING) {
        eeprom->offset = eeprom->shifted_in >> 1;
        eeprom->phase = eeprom->shifted_in & 1 ? READING : WRITING;
        return;
    }
    if (eeprom->phase == WRITING) {
        *current_byte(eeprom) = eeprom->shifted_in;
    }
    eeprom->offset++;
}

static void clock_fell(QleEeprom *eeprom)
{
    eeprom->clocks %= ACKNOWLEDGED;
    if (eeprom->clocks == BITS_PER_BYTE) {
        finish_byte(eeprom);
    } else {
        eeprom->pulls_sda = eeprom->phase == READING &&
            !(*current_byte(eeprom) & BIT(BITS_PER_BYTE - 1 - eeprom->clocks));
    }
}

void qle_eeprom_set_lines(QleEeprom *eeprom, bool scl, bool sda)
{
    bool clocked = scl != eeprom->scl;
    bool starts_or_stops = scl && !clocked && sda != eeprom->sda;

    eeprom->scl = scl;
    eeprom->sda = sda;
    if (starts_or_stops) {
        eeprom->phase = sda ? IDLE : ADDRESSING;
        eeprom->clocks = 0;
        eeprom->pulls_sda = false;
    } else if (clocked && eeprom->phase != IDLE) {
        (scl ? clock_rose : clock_fell)(eeprom);
    }
}

const VMStateDescription vmstate_qle_eeprom = {
    .name = "qle7140-eeprom",
    .fields = (const VMStateField[]) {
        VMSTATE_BUFFER(bytes, QleEeprom),
        VMSTATE_UINT8(phase, QleEeprom),
        VMSTATE_UINT8(offset, QleEeprom),
        VMSTATE_UINT8(shifted_in, QleEeprom),
        VMSTATE_UINT8(clocks, QleEeprom),
        VMSTATE_BOOL(scl, QleEeprom),
        VMSTATE_BOOL(sda, QleEeprom),
        VMSTATE_BOOL(pulls_sda, QleEeprom),
        VMSTATE_END_OF_LIST()
    },
};
