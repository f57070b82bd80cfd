/*
 * How a fault is asked for, and when it takes effect.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "qobject/qjson.h"
#include "hfi1/driver.h"

/* A fault with no effect but to show that it happened */
#define TICK "counter name=DcTotCrc add=1"

static void assert_ticks(Hfi1 *hfi, uint64_t ticks)
{
    assert_csr(hfi, A_DC_LCB_ERR_INFO_TOTAL_CRC_ERR, ticks);
}

/* Returns the error, or NULL. */
static char *request(Hfi1 *hfi, const char *json)
{
    g_autoptr(QDict) reply = qtest_qmp(hfi->machine->qts,
        "{'execute': 'qom-set', 'arguments': "
        "{'path': 'hfi0', 'property': 'fault', 'value': %p}}",
        qobject_from_json(json, NULL));
    QDict *error = qdict_get_qdict(reply, "error");

    return error ? g_strdup(qdict_get_str(error, "desc")) : NULL;
}

static void check_refused(Hfi1 *hfi, const char *json, const char *pattern)
{
    g_autofree char *error = request(hfi, json);

    if (!error || !g_pattern_match_simple(pattern, error)) {
        g_error("%s gave \"%s\", not \"%s\"", json, error ?: "", pattern);
    }
    assert_ticks(hfi, 0);
}

static void test_forms(Hfi1 *hfi)
{
    g_assert_null(request(hfi, "{'kind': 'counter', 'name': 'DcTotCrc', "
                               "'add': 2}"));
    hfi1_inject(hfi, " COUNTER  Name=dctotcrc\tADD=0x10 ;; " TICK ";");
    assert_ticks(hfi, 2 + 0x10 + 1);
    g_assert_null(request(hfi, "{'kind': 'drop', 'rate': 1.0, 'mgmt': true, "
                               "'count': 1}"));
    pio_send(&hfi->pio, PACKET_SMP());
    pio_check_delivery(&hfi->pio, PACKET_SMP());
}

static void test_mistakes(Hfi1 *hfi)
{
    static const char *const mistakes[][2] = {
        { "melt", "*no fault 'melt'*cable-pull*sdma-halt*" },
        { "drop colour=red", "*no key 'colour'*rate*after*" },
        { "drop rate", "*not KEY=VALUE" },
        { "drop rate=1 rate=0", "*given twice" },
        { "drop rate=1.5", "*rate=1.5 is not one of 0.0..1.0" },
        { "drop rate=nan", "*rate=nan is not*" },
        { "drop count=-1", "*count=-1 is not*" },
        { "drop mgmt=maybe", "*off*on*" },
        { "sdma-halt engine=16", "*0..15*" },
        { "rx-stall context=160", "*0..159*" },
        { "spurious-interrupt source=768", "*0..767*" },
        { "counter add=1", "*name= is missing" },
        { "counter name=DcTotCrc", "*either add= or set=" },
        { "counter name=CCE_SCRATCH add=1", "*DCC_PRF_*DcXmitPkts*" },
        { "counter name=RxLenErr set=0x100000000", "*0..4294967295" },
        { "error-bit register=CCE_SCRATCH bit=0", "*CCE_ERR_STATUS*" },
        { "error-bit register=SEND_DMA_ENG_ERR_STATUS[16] bit=0", "*15*" },
        { "error-bit register=SEND_DMA_ENG_ERR_STATUS[0] bit=64",
          "*0..63*GEN_MISMATCH*" },
        { "freeze on=tuesday", "*send|receive|read:REGISTER*" },
        { "freeze on=read:NOTHING", "*NOTHING*" },
        { "freeze on=send match=256", "*opcode*" },
        { "freeze nth=2", "*need on=" },
        { "freeze on=send nth=0", "*counts from 1" },
        { "freeze after=3600000001", "*0..3600000000*" },
    };

    /* A good fault that shares the request does not happen either. */
    for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
        g_autofree char *json = g_strdup_printf("'" TICK "; %s'",
                                                mistakes[i][0]);

        check_refused(hfi, json, mistakes[i][1]);
    }
    check_refused(hfi, "'send-halt context=0'", "*not enabled; these are: 159");
    check_refused(hfi, "7", "*a text, or an object*");
    check_refused(hfi, "{'rate': 1}", "*\"kind\"");
    check_refused(hfi, "{'kind': 'drop', 'rate': []}", "*'rate' must be*");
}

static void test_limits(Hfi1 *hfi)
{
    g_autofree char *spaces = g_strnfill(16 * KiB, ' ');
    g_autofree char *json = g_strdup_printf("'" TICK "%s'", spaces);

    check_refused(hfi, json, "*limited to 16384 bytes");
    for (unsigned i = 0; i < 256; i++) {
        hfi1_inject(hfi, TICK " on=send");
    }
    check_refused(hfi, "'" TICK " on=send'", "at most 256 faults*");
    pio_check_delivery(&hfi->pio, PACKET());
    assert_ticks(hfi, 256);
}

static void test_on_packets(Hfi1 *hfi)
{
    const Packet *packet = PACKET();

    /* It takes effect just before the packet, which it can therefore hit. */
    hfi1_inject(hfi, "drop count=1 on=send match=0x%x nth=2", RC_SEND_ONLY);
    pio_check_delivery(&hfi->pio, PACKET(.opcode = UD_SEND_ONLY));
    pio_check_delivery(&hfi->pio, PACKET());
    pio_send(&hfi->pio, PACKET());
    pio_check_delivery(&hfi->pio, PACKET());

    hfi1_inject(hfi, "rx-stall context=1 on=receive nth=2");
    queue_check_delivery(&hfi->verbs, PACKET());
    peer_send(hfi->peer, packet);
    queue_expect_nothing(&hfi->verbs);
    hfi1_inject(hfi, "clear");
    queue_expect(&hfi->verbs, packet);
}

static void test_on_registers(Hfi1 *hfi)
{
    const uint64_t scratch = ARRAY_CSR(CCE_SCRATCH, 2);

    hfi1_inject(hfi,
                TICK " on=write:CCE_SCRATCH[2] match=0x50 mask=0xf0 nth=2");
    hfi1_write(hfi, ARRAY_CSR(CCE_SCRATCH, 1), 0x50);
    hfi1_write(hfi, scratch, 0x60);
    hfi1_write(hfi, scratch, 0x51);
    assert_csr(hfi, scratch, 0x51);
    assert_ticks(hfi, 0);
    hfi1_write(hfi, scratch, 0x152);
    assert_ticks(hfi, 1);
    hfi1_write(hfi, scratch, 0x50);
    assert_ticks(hfi, 1);

    /* The read that triggers it still sees the old value. */
    hfi1_inject(hfi, TICK " on=read:DC_LCB_ERR_INFO_TOTAL_CRC_ERR");
    assert_ticks(hfi, 1);
    assert_ticks(hfi, 2);
}

static void test_after(Hfi1 *hfi)
{
    QTestState *qts = hfi->machine->qts;

    hfi1_inject(hfi,
                TICK " after=500; " TICK " after=500 on=write:CCE_SCRATCH");
    qtest_clock_step(qts, 499 * SCALE_US);
    assert_ticks(hfi, 0);
    hfi1_write(hfi, ARRAY_CSR(CCE_SCRATCH, 3), 0);
    qtest_clock_step(qts, SCALE_US);
    assert_ticks(hfi, 1);
    qtest_clock_step(qts, 499 * SCALE_US);
    assert_ticks(hfi, 2);
}

static void test_while_paused(Hfi1 *hfi)
{
    machine_pause(hfi->machine);
    hfi1_inject(hfi, TICK);
    settle();
    assert_ticks(hfi, 0);
    machine_resume(hfi->machine);
    WAIT_FOR(hfi1_read(hfi, A_DC_LCB_ERR_INFO_TOTAL_CRC_ERR) == 1);
}

/* The probe has reset the card since. */
static void test_command_line(Hfi1 *hfi)
{
    pio_send(&hfi->pio, PACKET());
    pio_check_delivery(&hfi->pio, PACKET());
    assert_ticks(hfi, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/fault-requests/forms", test_forms);
    hfi1_add_test("/fault-requests/mistakes", test_mistakes);
    hfi1_add_test("/fault-requests/limits", test_limits);
    hfi1_add_test("/fault-requests/on-packets", test_on_packets);
    hfi1_add_test("/fault-requests/on-registers", test_on_registers);
    hfi1_add_test("/fault-requests/after", test_after);
    hfi1_add_test("/fault-requests/while-paused", test_while_paused);
    hfi1_add_test("/fault-requests/command-line", test_command_line,
                  .properties = "'fault=drop count=1; " TICK " on=send'");
    return g_test_run();
}
