/*
 * Omni-Path HFI 100: the host's interface to the link firmware, which is the
 * 8051's RAM, its commands and its messages.
 *
 * The code that the driver downloads is not run; this and link.c stand in.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1.h"
#include "hw/common/trace.h"

enum { VERSION_MAJOR = 1, VERSION_MINOR = 27 };

bool hfi1_8051_is_running(const Hfi1State *s)
{
    return s->firmware.authenticated && !s->firmware.rst &&
           !(s->cce.dc_ctrl & R_CCE_DC_CTRL_RESET_MASK);
}

uint32_t hfi1_8051_field(const Hfi1State *s, Hfi1LinkField field)
{
    return ldl_le_p(s->firmware.data_ram + field * sizeof(uint32_t));
}

void hfi1_8051_set_field(Hfi1State *s, Hfi1LinkField field, uint32_t value)
{
    stl_le_p(s->firmware.data_ram + field * sizeof(uint32_t), value);
}

void hfi1_8051_post(Hfi1State *s, uint64_t message)
{
    trace_hfi1_8051_message(hfi_name(s), message);
    s->firmware.messages_due |= message;
    hfi1_error(s, &s->firmware.errors, HFI1_IS_8051,
               R_DC8051_ERR_SET_BY_8051_MASK);
}

bool hfi1_8051_withdraw(Hfi1State *s, uint64_t messages)
{
    bool unseen = s->firmware.messages_due & messages;

    s->firmware.messages_due &= ~messages;
    return unseen;
}

/*
 * The driver clears the flag and then reads the messages, which it never
 * clears. Turning the page here shows it each message exactly once.
 */
static void error_clear_write(const CsrAccess *access)
{
    Hfi1Firmware *firmware = &((Hfi1State *)access->device)->firmware;

    if (access->value & R_DC8051_ERR_SET_BY_8051_MASK) {
        firmware->messages = firmware->messages_due;
        firmware->messages_due = 0;
    }
}

/* The aligned word that the RAM window is on, or NULL. */
static uint8_t *window(Hfi1State *s)
{
    Hfi1Firmware *firmware = &s->firmware;
    unsigned addr = QEMU_ALIGN_DOWN(
        FIELD_EX64(firmware->ram_ctrl, RAM_ACCESS_CTRL, ADDRESS), CSR_BYTES);

    if (firmware->ram_setup & R_RAM_ACCESS_SETUP_CODE_MASK) {
        return firmware->code_ram + addr;
    }
    if (addr >= sizeof(firmware->data_ram)) {
        hfi_guest_error(s, "DC_DC8051_CFG_RAM_ACCESS_CTRL: 0x%x is beyond the "
                        "data RAM", addr);
        return NULL;
    }
    return firmware->data_ram + addr;
}

static void ram_ctrl_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    if (access->value & R_RAM_ACCESS_CTRL_READ_MASK) {
        const uint8_t *word = window(s);

        s->firmware.ram_data = word ? ldq_le_p(word) : 0;
    }
}

static void ram_data_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    uint64_t ctrl = s->firmware.ram_ctrl;
    uint8_t *word = ctrl & R_RAM_ACCESS_CTRL_WRITE_MASK ? window(s) : NULL;

    if (word) {
        stq_le_p(word, access->value);
    }
    if (s->firmware.ram_setup & R_RAM_ACCESS_SETUP_AUTO_INCREMENT_MASK) {
        s->firmware.ram_ctrl = FIELD_DP64(ctrl, RAM_ACCESS_CTRL, ADDRESS,
                                          ctrl + CSR_BYTES);
    }
}

static bool access_config(Hfi1State *s, uint64_t request, uint64_t *reply)
{
    unsigned lane = FIELD_EX64(request, LOAD_CONFIG, LANE);
    unsigned field = FIELD_EX64(request, LOAD_CONFIG, FIELD);

    if (lane < HFI1_LINK_LANES && field < HFI1_LANE_FIELDS) {
        field += HFI1_GENERAL_FIELDS + lane * HFI1_LANE_FIELDS;
    } else if (lane != HFI1_GENERAL_LANE || field >= HFI1_GENERAL_FIELDS) {
        return false;
    }
    if (reply) {
        *reply = hfi1_8051_field(s, field);
    } else {
        hfi1_8051_set_field(s, field, FIELD_EX64(request, LOAD_CONFIG, VALUE));
    }
    return true;
}

static hwaddr lcb_register(uint64_t request)
{
    return HFI1_LCB + FIELD_EX64(request, LCB_ACCESS, INDEX) * CSR_BYTES;
}

static uint64_t read_lcb(Hfi1State *s, uint64_t request)
{
    hwaddr addr = lcb_register(request);
    /* The driver's debugfs dump reads the gaps between registers too. */
    uint64_t value = csr_exists(&s->card.csrs, addr) ?
                     csr_read(&s->card.csrs, addr, CSR_BYTES) : 0;

    s->firmware.ext_dev1 = FIELD_DP64(0, EXT_DEV_1, LCB_HIGH,
                                      value >> R_HOST_CMD_1_DATA_LENGTH);
    return value;
}

static void write_lcb(Hfi1State *s, uint64_t request)
{
    uint64_t high = FIELD_EX64(s->firmware.ext_dev0, EXT_DEV_0, LCB_HIGH);

    csr_write(&s->card.csrs, lcb_register(request),
              FIELD_EX64(request, LCB_ACCESS, VALUE) |
              high << R_LCB_ACCESS_VALUE_LENGTH, CSR_BYTES);
}

static bool run_command(Hfi1State *s, unsigned type, uint64_t request,
                        uint64_t *reply)
{
    switch (type) {
    case HFI1_CMD_LOAD_CONFIG:
        return access_config(s, request, NULL);
    case HFI1_CMD_READ_CONFIG:
        return access_config(s, request, reply);
    case HFI1_CMD_SET_PHYSICAL_STATE:
        return hfi1_link_request(s, FIELD_EX64(request, SET_STATE, STATE),
                                 FIELD_EX64(request, SET_STATE, REASON));
    case HFI1_CMD_SEND_IDLE:
        hfi1_link_send_idle(s, request);
        return true;
    case HFI1_CMD_READ_IDLE:
        *reply = hfi1_link_read_idle(s);
        return true;
    case HFI1_CMD_READ_LCB:
        *reply = read_lcb(s, request);
        return true;
    case HFI1_CMD_WRITE_LCB:
        write_lcb(s, request);
        return true;
    case HFI1_CMD_MISC:     /* hands over the LCB, which both may always use */
    case HFI1_CMD_INTERFACE_TEST:
        return true;
    default:
        return false;
    }
}

static void command_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    unsigned type = FIELD_EX64(access->value, HOST_CMD_0, TYPE);
    uint64_t request = FIELD_EX64(access->value, HOST_CMD_0, DATA);
    unsigned code = HFI1_CMD_SUCCESS;
    uint64_t reply = 0;

    if (!(access->value & R_HOST_CMD_0_NEW_MASK)) {
        s->firmware.reply = 0;
    }
    if (!(csr_rising(access) & R_HOST_CMD_0_NEW_MASK) ||
        hfi_fault_strikes(&s->mischief.ignored_commands)) {
        return;
    }
    if (!hfi1_8051_is_running(s)) {
        hfi_guest_error(s, "DC_DC8051_CFG_HOST_CMD_0: command 0x%02x while the "
                        "8051 is not running", type);
        return;
    }
    if (!run_command(s, type, request, &reply)) {
        hfi_guest_error(s, "DC_DC8051_CFG_HOST_CMD_0: invalid command 0x%02x "
                        "with data 0x%" PRIx64, type, request);
        code = HFI1_CMD_INVALID;
    }
    trace_hfi1_8051_command(hfi_name(s), type, request, code, reply);
    s->firmware.reply = R_HOST_CMD_1_COMPLETED_MASK |
                        code << R_HOST_CMD_1_CODE_SHIFT |
                        reply << R_HOST_CMD_1_DATA_SHIFT;
}

static void rst_write(const CsrAccess *access)
{
    Hfi1State *s = access->device;

    if (access->value & R_DC8051_RST_DATA_RAM_MASK) {
        memset(s->firmware.data_ram, 0, sizeof(s->firmware.data_ram));
    }
    if (!hfi1_8051_is_running(s)) {
        hfi1_link_stop(s);
        s->firmware.messages_due = 0;
    } else if (access->old) {
        hfi1_8051_set_field(s, HFI1_FIELD_VERSION,
                            VERSION_MAJOR << R_FW_VERSION_MAJOR_SHIFT |
                            VERSION_MINOR << R_FW_VERSION_MINOR_SHIFT);
    }
}

static uint64_t guid_read(const CsrAccess *access)
{
    return ((const Hfi1State *)access->device)->card.guid;
}

static const CsrInfo firmware_rows[] = {
    CSR(DC_DC8051_CFG_RAM_ACCESS_SETUP, HFI1_FIELD(firmware.ram_setup),
        .rw = R_RAM_ACCESS_SETUP_CODE_MASK |
              R_RAM_ACCESS_SETUP_AUTO_INCREMENT_MASK),
    CSR(DC_DC8051_CFG_RAM_ACCESS_CTRL, HFI1_FIELD(firmware.ram_ctrl),
        .rw = R_RAM_ACCESS_CTRL_ADDRESS_MASK | R_RAM_ACCESS_CTRL_READ_MASK |
              R_RAM_ACCESS_CTRL_WRITE_MASK,
        .write = ram_ctrl_write),
    CSR(DC_DC8051_CFG_RAM_ACCESS_WR_DATA, .rw = CSR_ALL_BITS,
        .write = ram_data_write),
    CSR(DC_DC8051_CFG_RAM_ACCESS_STATUS,
        .reset = R_RAM_ACCESS_STATUS_COMPLETED_MASK),
    CSR(DC_DC8051_CFG_RAM_ACCESS_RD_DATA, HFI1_FIELD(firmware.ram_data)),
    CSR(DC_DC8051_CFG_HOST_CMD_0, .rw = CSR_ALL_BITS, .write = command_write),
    CSR(DC_DC8051_CFG_HOST_CMD_1, HFI1_FIELD(firmware.reply)),
    CSR(DC_DC8051_CFG_LOCAL_GUID, .read = guid_read),
    CSR(DC_DC8051_CFG_RST, HFI1_FIELD(firmware.rst),
        .reset = R_DC8051_RST_ALL_MASK, .rw = R_DC8051_RST_ALL_MASK,
        .write = rst_write),
    CSR(DC_DC8051_CFG_MODE, HFI1_FIELD(firmware.mode), .rw = UINT8_MAX),
    CSR(DC_DC8051_DBG_ERR_INFO_SET_BY_8051, HFI1_FIELD(firmware.messages)),
    HFI1_ERROR_STATUS(DC_DC8051_ERR_FLG, firmware.errors, HFI1_IS_8051),
    HFI1_ERROR_CLEAR(DC_DC8051_ERR_CLR, firmware.errors,
                     .write = error_clear_write),
    HFI1_ERROR_MASK(DC_DC8051_ERR_EN, firmware.errors, HFI1_IS_8051),
    CSR(DC_DC8051_CFG_CSR_ACCESS_SEL, .rw = UINT8_MAX),
    CSR(DC_DC8051_CFG_EXT_DEV_0, HFI1_FIELD(firmware.ext_dev0),
        .rw = UINT32_MAX),
    CSR(DC_DC8051_CFG_EXT_DEV_1, HFI1_FIELD(firmware.ext_dev1)),
    {}
};

const CsrBlock hfi1_8051_csrs = { firmware_rows, HFI1_RESET_DC };

void hfi1_8051_reset(Hfi1State *s)
{
    s->firmware.authenticated = false;
    s->firmware.messages_due = 0;
    memset(s->firmware.data_ram, 0, sizeof(s->firmware.data_ram));
}
