/*
 * The HFI 100's EPROM, parsed as strictly as the Linux driver does.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <zlib.h>
#include "hfi1/driver.h"

FIELD(RECORD, INDEX, 0, 6)
FIELD(RECORD, DWORDS, 16, 12)
FIELD(RECORD, TABLE, 28, 4)
FIELD(LAYOUT, START, 0, 15)
FIELD(LAYOUT, BITS, 16, 16)

enum { PAGE_DWORDS = 64, CONFIG_DWORDS = 1024, FOOTER_PAGE = 0x1ff00 };
enum { SYSTEM = 1, PORT, RX_PRESET, TX_PRESET, TABLES = 7 };
enum { SYSTEM_VERSION = 6, SYSTEM_POWER_CLASS = 9, PORT_TYPE = 1 };
enum { PORT_TYPE_QSFP = 4 };

typedef struct Table {
    const uint32_t *layout;
    const uint32_t *data;
} Table;

static void command(Hfi1 *hfi, unsigned opcode, unsigned address)
{
    hfi1_write(hfi, A_ASIC_EEP_ADDR_CMD,
               IN_FIELD(ASIC_EEP_ADDR_CMD, COMMAND, opcode) | address);
}

static void read_page(Hfi1 *hfi, unsigned address, uint32_t *page)
{
    command(hfi, HFI1_EEP_READ, address);
    for (unsigned i = 0; i < PAGE_DWORDS; i++) {
        page[i] = hfi1_read(hfi, A_ASIC_EEP_DATA);
    }
    command(hfi, HFI1_EEP_NOP, 0);
}

/* Returns the record's length in dwords. */
static unsigned parse_record(const uint32_t *record, Table *tables)
{
    unsigned dwords = FIELD_EX32(record[0], RECORD, DWORDS);
    unsigned type = FIELD_EX32(record[0], RECORD, TABLE);
    const uint32_t *payload = record + 2;

    g_assert_cmphex(record[1], ==, ~record[0]);
    g_assert_cmpuint(type, <, TABLES);
    g_assert_true(type == SYSTEM || tables[SYSTEM].layout);
    g_assert_cmphex(payload[dwords], ==,
                    crc32(0, (const void *)payload, dwords * sizeof(uint32_t)));
    if (FIELD_EX32(record[0], RECORD, INDEX)) {
        tables[type].data = payload;
    } else {
        tables[type].layout = payload;
    }
    return dwords + 3;
}

static uint32_t table_field(const Table *table, unsigned field)
{
    unsigned start;

    g_assert(table->layout && table->data);
    start = FIELD_EX32(table->layout[field], LAYOUT, START);
    return extract32(table->data[start / 32], start % 32,
                     FIELD_EX32(table->layout[field], LAYOUT, BITS));
}

static void test_platform_config(Hfi1 *hfi)
{
    uint32_t image[CONFIG_DWORDS];
    Table tables[TABLES] = {};
    unsigned next = 2;

    command(hfi, HFI1_EEP_WAKE, 0);
    read_page(hfi, FOOTER_PAGE, image);
    g_assert_cmphex(image[PAGE_DWORDS - 1], ==, UINT32_MAX);
    for (unsigned i = 0; i < CONFIG_DWORDS; i += PAGE_DWORDS) {
        read_page(hfi, HFI1_EEP_PLATFORM_CONFIG + i * sizeof(uint32_t),
                  image + i);
    }
    g_assert_cmpmem(image, strlen("APO="), "APO=", strlen("APO="));
    g_assert_cmpuint(image[1], <, CONFIG_DWORDS - 2);
    while (next < image[1]) {
        next += parse_record(image + next, tables);
    }
    g_assert_cmpuint(next, ==, image[1]);
    g_assert_cmpmem(image + next, strlen("egamiAPO"), "egamiAPO",
                    strlen("egamiAPO"));

    g_assert_cmpuint(table_field(&tables[SYSTEM], SYSTEM_VERSION), >=, 4);
    g_assert_cmpuint(table_field(&tables[SYSTEM], SYSTEM_POWER_CLASS), >=, 2);
    g_assert_cmpuint(table_field(&tables[PORT], PORT_TYPE), ==, PORT_TYPE_QSFP);
    /* For an optical cable, the driver uses these without checking. */
    g_assert_true(tables[RX_PRESET].layout && tables[RX_PRESET].data);
    g_assert_true(tables[TX_PRESET].layout && tables[TX_PRESET].data);
}

static void test_misuse(Hfi1 *hfi)
{
    enum { PAGE_PROGRAM = 0x02 };

    hfi1_read(hfi, A_ASIC_EEP_DATA);
    machine_expect_log(hfi->machine, "hfi0: ASIC_EEP_DATA: *read command");
    command(hfi, PAGE_PROGRAM, 0);
    machine_expect_log(hfi->machine,
                       "hfi0: ASIC_EEP_ADDR_CMD: *0x02 is not implemented");
    test_platform_config(hfi);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/eprom/platform-config", test_platform_config, STAGE_POWERED,
                  .end = STAGE_POWERED);
    hfi1_add_test("/eprom/misuse", test_misuse, STAGE_POWERED,
                  .end = STAGE_POWERED);
    return g_test_run();
}
