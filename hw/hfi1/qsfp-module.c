/*
 * The management interface of a QSFP28 cable, after SFF-8636.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/cutils.h"
#include "qemu/timer.h"
#include "migration/vmstate.h"
#include "qsfp-module.h"
#include "hw/common/trace.h"

#define ON_PAGE(page, offset) ((page) * QSFP_PAGE_BYTES + (offset))

enum {
    IDENTIFIER = 0,
    STATUS = 2,
    ALARMS = 3,
    TEMPERATURE_ALARMS = 6,
    VOLTAGE_ALARMS = 7,
    RX_POWER_ALARMS = 9,
    TEMPERATURE = 22,
    VOLTAGE = 26,
    CONTROLS = 86,
    PAGE_SELECT = 127,

    UPPER_IDENTIFIER = 128,
    POWER_CLASS = 129,
    CONNECTOR = 130,
    BIT_RATE = 140,
    LENGTH = 146,
    TECHNOLOGY = 147,
    VENDOR = 148,
    PART = 168,
    REVISION = 184,
    ATTENUATION_12GHZ = 189,
    BASE_CHECKSUM = 191,
    EXTENDED = 192,
    EQUALIZATION = 193,
    CLOCK_RECOVERY = 194,
    SERIAL = 196,
    DATE = 212,
    EXTENDED_BIT_RATE = 222,
    EXTENDED_CHECKSUM = 223,

    AMPLITUDES = ON_PAGE(3, 225),
    CHANNEL_CONTROLS = ON_PAGE(3, 226),
};

enum { NAME_BYTES = 16, REVISION_BYTES = 2, DATE_BYTES = 8 };

enum {
    QSFP28 = 0x11,
    HIGH_ALARM = 1 << 7,
    LOW_ALARM = 1 << 6,
    STATUS_INT_N = 1 << 1,
    STATUS_FLAT_MEMORY = 1 << 2,
    NO_SEPARABLE_CONNECTOR = 0x23,
    SEE_EXTENDED_RATE = 0xff,
    RATE_25_75_GBPS = 0x67,
    PASSIVE_COPPER = 0xa0,
    VCSEL_850NM = 0x00,
    CLASS_2_WITH_CDR = 0x4c,
    CDR_SWITCHABLE = 0xc0,
    AMPLITUDE_PROGRAMMABLE = 0x01,
    ALL_AMPLITUDES = 0x0f,
    DEGREES_35 = 35 * 256,
    VOLTS_3_3 = 33000,
};

static void put_text(uint8_t *field, int bytes, const char *text)
{
    strpadcpy((char *)field, bytes, text, ' ');
}

static void put_checksum(uint8_t *memory, unsigned start, unsigned checksum)
{
    for (unsigned offset = start; offset < checksum; offset++) {
        memory[checksum] += memory[offset];
    }
}

static void describe_copper(uint8_t *memory)
{
    memory[STATUS] = STATUS_FLAT_MEMORY;
    memory[LENGTH] = 3;
    memory[TECHNOLOGY] = PASSIVE_COPPER;
    memory[ATTENUATION_12GHZ] = 14;
    put_text(memory + PART, NAME_BYTES, "IQSFP26C-30");
}

static void describe_optical(uint8_t *memory)
{
    stw_be_p(memory + TEMPERATURE, DEGREES_35);
    stw_be_p(memory + VOLTAGE, VOLTS_3_3);
    memory[POWER_CLASS] = CLASS_2_WITH_CDR;
    memory[LENGTH] = 10;
    memory[TECHNOLOGY] = VCSEL_850NM;
    memory[EQUALIZATION] = AMPLITUDE_PROGRAMMABLE;
    memory[CLOCK_RECOVERY] = CDR_SWITCHABLE;
    memory[AMPLITUDES] = ALL_AMPLITUDES;
    put_text(memory + PART, NAME_BYTES, "QSFP28-AOC-10");
}

static void load_defaults(QsfpModule *module)
{
    g_autofree char *serial = g_strdup_printf("%08X", module->serial);
    uint8_t *memory = module->memory;

    memset(memory, 0, sizeof(module->memory));
    memory[IDENTIFIER] = QSFP28;
    memory[UPPER_IDENTIFIER] = QSFP28;
    memory[CONNECTOR] = NO_SEPARABLE_CONNECTOR;
    memory[BIT_RATE] = SEE_EXTENDED_RATE;
    memory[EXTENDED_BIT_RATE] = RATE_25_75_GBPS;
    put_text(memory + VENDOR, NAME_BYTES, "QEMU");
    put_text(memory + REVISION, REVISION_BYTES, "01");
    put_text(memory + SERIAL, NAME_BYTES, serial);
    put_text(memory + DATE, DATE_BYTES, "160101");
    if (module->medium == QSFP_COPPER) {
        describe_copper(memory);
    } else {
        describe_optical(memory);
    }
    put_checksum(memory, UPPER_IDENTIFIER, BASE_CHECKSUM);
    put_checksum(memory, EXTENDED, EXTENDED_CHECKSUM);
}

void qsfp_module_set_power(QsfpModule *module, bool powered)
{
    if (powered != module->powered) {
        module->powered = powered;
        /* It interrupts to say that it has started. */
        module->interrupting = powered;
        load_defaults(module);
    }
}

void qsfp_module_raise_alarm(QsfpModule *module, QsfpAlarm alarm)
{
    static const struct {
        uint8_t place;
        uint8_t flag;
    } alarms[] = {
        [QSFP_TOO_HOT] = { TEMPERATURE_ALARMS, HIGH_ALARM },
        [QSFP_TOO_COLD] = { TEMPERATURE_ALARMS, LOW_ALARM },
        [QSFP_HIGH_VOLTAGE] = { VOLTAGE_ALARMS, HIGH_ALARM },
        [QSFP_LOW_VOLTAGE] = { VOLTAGE_ALARMS, LOW_ALARM },
        [QSFP_LOW_RX_POWER] = { RX_POWER_ALARMS, LOW_ALARM },
    };

    module->memory[alarms[alarm].place] |= alarms[alarm].flag;
    module->interrupting = true;
}

/* Returns the next byte's place in memory. The offset wraps in its page. */
static unsigned advance(QsfpModule *module)
{
    unsigned offset = module->offset;
    unsigned page = module->memory[PAGE_SELECT] % QSFP_UPPER_PAGES;

    module->offset = QEMU_ALIGN_DOWN(offset, QSFP_PAGE_BYTES) +
                     (offset + 1) % QSFP_PAGE_BYTES;
    if (offset < QSFP_PAGE_BYTES || module->medium == QSFP_COPPER) {
        return offset;
    }
    return ON_PAGE(page, offset);
}

static int module_event(I2CSlave *i2c, enum i2c_event event)
{
    QsfpModule *module = QSFP_MODULE(i2c);

    module->expects_offset = event == I2C_START_SEND;
    return module->powered && qemu_clock_get_us(QEMU_CLOCK_VIRTUAL) >=
                              module->deaf_until_us ? 0 : -1;
}

static uint8_t module_recv(I2CSlave *i2c)
{
    QsfpModule *module = QSFP_MODULE(i2c);
    unsigned place = advance(module);
    uint8_t value = module->memory[place];

    if (place == STATUS) {
        value |= module->interrupting ? 0 : STATUS_INT_N;
        module->interrupting = false;
    } else if (place >= ALARMS && place < TEMPERATURE && value) {
        module->memory[place] = 0;
        module->interrupting = !buffer_is_zero(module->memory + ALARMS,
                                               TEMPERATURE - ALARMS);
    }
    trace_hfi1_qsfp_read(place, value);
    return value;
}

static int module_send(I2CSlave *i2c, uint8_t value)
{
    QsfpModule *module = QSFP_MODULE(i2c);
    unsigned place;

    if (module->expects_offset) {
        module->expects_offset = false;
        module->offset = value;
        return 0;
    }
    place = advance(module);
    trace_hfi1_qsfp_write(place, value);
    if ((place >= CONTROLS && place <= PAGE_SELECT) ||
        place >= CHANNEL_CONTROLS) {
        module->memory[place] = value;
    }
    return 0;
}

/* The card saves this as part of its own state. */
const VMStateDescription vmstate_qsfp_module = {
    .name = TYPE_QSFP_MODULE,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT32_EQUAL(medium, QsfpModule, "Give the same medium="),
        VMSTATE_UINT32(serial, QsfpModule),
        VMSTATE_BOOL(powered, QsfpModule),
        VMSTATE_BOOL(interrupting, QsfpModule),
        VMSTATE_BOOL(expects_offset, QsfpModule),
        VMSTATE_UINT8(offset, QsfpModule),
        VMSTATE_BUFFER(memory, QsfpModule),
        VMSTATE_END_OF_LIST()
    },
};

static void module_class_init(ObjectClass *oc, void *data)
{
    I2CSlaveClass *sc = I2C_SLAVE_CLASS(oc);

    sc->event = module_event;
    sc->recv = module_recv;
    sc->send = module_send;
    /* The card makes its own. */
    DEVICE_CLASS(oc)->user_creatable = false;
}

static const TypeInfo module_types[] = {
    {
        .name = TYPE_QSFP_MODULE,
        .parent = TYPE_I2C_SLAVE,
        .instance_size = sizeof(QsfpModule),
        .class_init = module_class_init,
    },
};

DEFINE_TYPES(module_types)
