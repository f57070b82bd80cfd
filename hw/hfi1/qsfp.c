/*
 * Omni-Path HFI 100: the pins of the QSFP cage, on which the driver bangs I2C.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "hfi1.h"

#define EVENT_PINS (R_QSFP_INT_N_MASK | R_QSFP_PRESENT_N_MASK)

enum { NO_TRANSFER = -1, I2C_READ = 1 };

static void raise_events(Hfi1State *s, unsigned index, uint64_t pins)
{
    if (pins) {
        hfi1_error(s, &s->qsfp.cages[index].events, HFI1_IS_QSFP + index, pins);
    }
}

/* The module pulls lines low, as the card does by enabling its outputs. */
static uint64_t module_pins(Hfi1State *s, const Hfi1QsfpCage *cage)
{
    Hfi1Qsfp *qsfp = &s->qsfp;
    bool present = hfi_port_has_cable(&s->card.port);
    uint64_t pins = R_QSFP_PINS_MASK;
    bool sda;

    qsfp_module_set_power(qsfp->module,
                          present && (cage->out & R_QSFP_RESET_N_MASK));
    bitbang_i2c_set(&qsfp->i2c, BITBANG_I2C_SCL,
                    !(cage->oe & R_QSFP_SCL_MASK));
    sda = bitbang_i2c_set(&qsfp->i2c, BITBANG_I2C_SDA,
                          !(cage->oe & R_QSFP_SDA_MASK));
    pins = FIELD_DP64(pins, QSFP, SDA, sda);
    pins = FIELD_DP64(pins, QSFP, INT_N, !qsfp->module->interrupting);
    return FIELD_DP64(pins, QSFP, PRESENT_N, !present);
}

static void update_cage(Hfi1State *s, unsigned index)
{
    Hfi1QsfpCage *cage = &s->qsfp.cages[index];
    uint64_t driven_low = (cage->oe & (R_QSFP_SCL_MASK | R_QSFP_SDA_MASK)) |
                          (~cage->out & R_QSFP_RESET_N_MASK);
    uint64_t before = cage->in;

    cage->in = (index ? R_QSFP_PINS_MASK : module_pins(s, cage)) & ~driven_low;
    raise_events(s, index,
                 (cage->in ^ before) & (cage->in ^ cage->invert) & EVENT_PINS);
}

void hfi1_qsfp_update(Hfi1State *s)
{
    update_cage(s, 0);
}

static void output_write(const CsrAccess *access)
{
    update_cage(access->device, access->index);
}

static void force_write(const CsrAccess *access)
{
    raise_events(access->device, access->index,
                 access->value & R_QSFP_PINS_MASK);
}

static const CsrInfo cage_rows[] = {
    CSR(ASIC_QSFP_IN, HFI1_FIELD(qsfp.cages[0].in),
        .reset = R_QSFP_PINS_MASK & ~R_QSFP_RESET_N_MASK),
    CSR(ASIC_QSFP_OE, HFI1_FIELD(qsfp.cages[0].oe), .rw = R_QSFP_PINS_MASK,
        .write = output_write),
    CSR(ASIC_QSFP_INVERT, HFI1_FIELD(qsfp.cages[0].invert),
        .rw = R_QSFP_PINS_MASK),
    CSR(ASIC_QSFP_OUT, HFI1_FIELD(qsfp.cages[0].out), .rw = R_QSFP_PINS_MASK,
        .write = output_write),
    HFI1_ERROR_STATUS(ASIC_QSFP_STATUS, qsfp.cages[0].events, HFI1_IS_QSFP),
    HFI1_ERROR_MASK(ASIC_QSFP_MASK, qsfp.cages[0].events, HFI1_IS_QSFP),
    HFI1_ERROR_CLEAR(ASIC_QSFP_CLEAR, qsfp.cages[0].events),
    CSR(ASIC_QSFP_FORCE, .write = force_write),
    {}
};

const CsrBlock hfi1_qsfp_csrs = {
    cage_rows, HFI1_RESET_QSFP,
    .units = HFI1_QSFP_CAGES,
    .addr_stride = HFI1_QSFP_STRIDE,
    .field_stride = sizeof(Hfi1QsfpCage),
};

void hfi1_qsfp_reset(Hfi1State *s)
{
    I2CBus *bus = s->qsfp.i2c.bus;

    csr_reset(&s->card.csrs, HFI1_RESET_QSFP);
    i2c_end_transfer(bus);
    s->qsfp.i2c = (bitbang_i2c_interface) { .current_addr = NO_TRANSFER };
    bitbang_i2c_init(&s->qsfp.i2c, bus);
    hfi1_qsfp_update(s);
}

void hfi1_qsfp_realize(Hfi1State *s)
{
    /* Not i2c_init_bus(): its VMState would outlive an unplugged card. */
    I2CBus *bus = I2C_BUS(qbus_new(TYPE_I2C_BUS, DEVICE(s), "qsfp"));
    I2CSlave *slave = i2c_slave_new(TYPE_QSFP_MODULE, HFI1_QSFP_I2C_ADDRESS);

    QSIMPLEQ_INIT(&bus->pending_masters);
    s->qsfp.module = QSFP_MODULE(slave);
    s->qsfp.module->medium = s->medium;
    s->qsfp.module->serial = s->card.guid;
    object_property_add_child(OBJECT(s), "qsfp-module", OBJECT(slave));
    i2c_slave_realize_and_unref(slave, bus, &error_abort);
    qbus_mark_full(BUS(bus));
    bitbang_i2c_init(&s->qsfp.i2c, bus);
}

void hfi1_qsfp_unrealize(Hfi1State *s)
{
    /* A transfer that is under way holds memory. */
    i2c_end_transfer(s->qsfp.i2c.bus);
}

static bool bus_state_is_valid(void *opaque, int version_id)
{
    const Hfi1Qsfp *qsfp = opaque;

    return qsfp->i2c.state <= SENT_NACK &&
           qsfp->i2c.current_addr >= NO_TRANSFER &&
           qsfp->i2c.current_addr <= UINT8_MAX;
}

/* The bus remembers a transfer by pointer, so it has to be started anew. */
static int qsfp_post_load(void *opaque, int version_id)
{
    Hfi1Qsfp *qsfp = opaque;
    bool expects_offset = qsfp->module->expects_offset;

    i2c_end_transfer(qsfp->i2c.bus);
    if (qsfp->i2c.current_addr != NO_TRANSFER) {
        i2c_start_transfer(qsfp->i2c.bus, qsfp->i2c.current_addr >> 1,
                           qsfp->i2c.current_addr & I2C_READ);
    }
    qsfp->module->expects_offset = expects_offset;
    return 0;
}

const VMStateDescription vmstate_hfi1_qsfp = {
    .name = "hfi1-qsfp-cage",
    .post_load = qsfp_post_load,
    .fields = (const VMStateField[]) {
        VMSTATE_UINT32(i2c.state, Hfi1Qsfp),
        VMSTATE_INT32(i2c.last_data, Hfi1Qsfp),
        VMSTATE_INT32(i2c.last_clock, Hfi1Qsfp),
        VMSTATE_INT32(i2c.device_out, Hfi1Qsfp),
        VMSTATE_UINT8(i2c.buffer, Hfi1Qsfp),
        VMSTATE_INT32(i2c.current_addr, Hfi1Qsfp),
        VMSTATE_VALIDATE("the I2C state is known", bus_state_is_valid),
        VMSTATE_STRUCT_POINTER(module, Hfi1Qsfp, vmstate_qsfp_module,
                               QsfpModule),
        VMSTATE_END_OF_LIST()
    },
};
