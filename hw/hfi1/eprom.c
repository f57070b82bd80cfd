/*
 * Omni-Path HFI 100: the SPI flash, which is erased but for the platform
 * configuration that tells the driver how the board is wired.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <zlib.h>
#include "hfi1.h"
#include "hw/common/trace.h"

#define EEP_CTL_STAT_RESET 0x83818000
#define IMAGE_START "APO="
#define IMAGE_END "egamiAPO"

FIELD(RECORD, INDEX, 0, 6)      /* 0 for a table's layout, 1 for its data */
FIELD(RECORD, DWORDS, 16, 12)
FIELD(RECORD, TABLE, 28, 4)
FIELD(LAYOUT, START, 0, 15)
FIELD(LAYOUT, BITS, 16, 16)

enum { TABLE_SYSTEM = 1, TABLE_PORT, TABLE_RX_PRESET, TABLE_TX_PRESET };
enum { PORT_TYPE_QSFP = 4, MAX_FIELDS = 18, MAX_DATA_DWORDS = 8 };

/* A table says where its fields are, so we give each of ours a byte. */
typedef struct PlatformTable {
    unsigned type;
    unsigned fields;
    unsigned data_dwords;
    struct {
        uint8_t field;
        uint8_t value;
    } values[MAX_FIELDS];
} PlatformTable;

enum { META_VERSION = 6, MAX_POWER_CLASS = 9, DEFAULT_ATTENUATION = 11 };
enum { PORT_TYPE = 1, LOCAL_ATTENUATION = 3, REMOTE_ATTENUATION = 13 };
enum { RX_APPLY_AMPLITUDE = 3, RX_AMPLITUDE = 6 };
enum { TX_PRECURSOR = 1, TX_ATTENUATION, TX_POSTCURSOR };

static const PlatformTable platform_tables[] = {
    { TABLE_SYSTEM, .fields = 13, .data_dwords = 1, {
        { META_VERSION, 4 }, { MAX_POWER_CLASS, 4 },
        { DEFAULT_ATTENUATION, 12 },
    } },
    /* Four dwords for each of the two functions that a chip may have */
    { TABLE_PORT, .fields = 18, .data_dwords = 8, {
        { PORT_TYPE, PORT_TYPE_QSFP }, { LOCAL_ATTENUATION, 3 },
        { REMOTE_ATTENUATION, 3 },
    } },
    { TABLE_RX_PRESET, .fields = 7, .data_dwords = 1, {
        { RX_APPLY_AMPLITUDE, true }, { RX_AMPLITUDE, 1 },
    } },
    { TABLE_TX_PRESET, .fields = 8, .data_dwords = 1, {
        { TX_PRECURSOR, 1 }, { TX_ATTENUATION, 4 }, { TX_POSTCURSOR, 6 },
    } },
};

static void append_dword(GByteArray *image, uint32_t value)
{
    uint32_t dword = cpu_to_le32(value);

    g_byte_array_append(image, (uint8_t *)&dword, sizeof(dword));
}

static void append_record(GByteArray *image, unsigned table, unsigned index,
                          const void *payload, unsigned dwords)
{
    uint32_t header = index | dwords << R_RECORD_DWORDS_SHIFT |
                      table << R_RECORD_TABLE_SHIFT;

    append_dword(image, header);
    append_dword(image, ~header);
    g_byte_array_append(image, payload, dwords * sizeof(uint32_t));
    append_dword(image, crc32(0, payload, dwords * sizeof(uint32_t)));
}

/* A field that is not listed has no bits, and reads as 0. */
static void append_table(GByteArray *image, const PlatformTable *table)
{
    uint32_t layout[MAX_FIELDS] = {};
    uint8_t data[MAX_DATA_DWORDS * sizeof(uint32_t)] = {};

    for (unsigned i = 0; table->values[i].field; i++) {
        layout[table->values[i].field] = cpu_to_le32(
            i * BITS_PER_BYTE | BITS_PER_BYTE << R_LAYOUT_BITS_SHIFT);
        data[i] = table->values[i].value;
    }
    append_record(image, table->type, 0, layout, table->fields);
    append_record(image, table->type, 1, data, table->data_dwords);
}

static GByteArray *build_platform_config(void)
{
    GByteArray *image = g_byte_array_new();

    append_dword(image, ldl_le_p(IMAGE_START));
    append_dword(image, 0);
    for (size_t i = 0; i < ARRAY_SIZE(platform_tables); i++) {
        append_table(image, &platform_tables[i]);
    }
    stl_le_p(image->data + strlen(IMAGE_START), image->len / sizeof(uint32_t));
    return g_byte_array_append(image, (const uint8_t *)IMAGE_END,
                               strlen(IMAGE_END));
}

static uint32_t flash_dword(uint32_t addr)
{
    static const GByteArray *config;
    uint32_t offset = addr - HFI1_EEP_PLATFORM_CONFIG;

    config = config ?: build_platform_config();
    return offset <= config->len - sizeof(uint32_t) ?
           ldl_le_p(config->data + offset) : UINT32_MAX;
}

static void addr_cmd_write(const CsrAccess *access)
{
    unsigned command = FIELD_EX64(access->value, ASIC_EEP_ADDR_CMD, COMMAND);
    uint32_t addr = FIELD_EX64(access->value, ASIC_EEP_ADDR_CMD, ADDR);

    trace_hfi1_eprom_command(hfi_name(access->device), command, addr);
    if (command != HFI1_EEP_NOP && command != HFI1_EEP_READ &&
        command != HFI1_EEP_WAKE) {
        hfi_unimplemented(access->device, "ASIC_EEP_ADDR_CMD: command 0x%02x",
                          command);
    }
}

static uint64_t data_read(const CsrAccess *access)
{
    Hfi1State *s = access->device;
    uint64_t request = s->asic.eep_addr_cmd;
    uint32_t addr = FIELD_EX64(request, ASIC_EEP_ADDR_CMD, ADDR);

    if (FIELD_EX64(request, ASIC_EEP_ADDR_CMD, COMMAND) != HFI1_EEP_READ) {
        hfi_guest_error(s, "ASIC_EEP_DATA: read without a read command");
        return 0;
    }
    s->asic.eep_addr_cmd = FIELD_DP64(request, ASIC_EEP_ADDR_CMD, ADDR,
                                      addr + sizeof(uint32_t));
    return flash_dword(addr);
}

static const CsrInfo eprom_rows[] = {
    CSR(ASIC_EEP_CTL_STAT, .reset = EEP_CTL_STAT_RESET, .rw = UINT32_MAX),
    CSR(ASIC_EEP_ADDR_CMD, HFI1_FIELD(asic.eep_addr_cmd), .rw = UINT32_MAX,
        .write = addr_cmd_write),
    CSR(ASIC_EEP_DATA, .read = data_read),
    {}
};

const CsrBlock hfi1_eprom_csrs = { eprom_rows, HFI1_RESET_ASIC };
