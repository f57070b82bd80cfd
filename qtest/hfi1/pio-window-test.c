/*
 * The RAM that the HFI 100 puts behind a context that sends large packets.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "common/migration.h"
#include "hfi1/driver.h"

/* Not whole pages, so that the end of the ring still traps. */
enum { CONTEXT = 13, DEPTH = 300 };

static bool has_ram(const SendContext *sc)
{
    g_autofree char *map = qtest_hmp(sc->hfi->machine->qts, "info mtree");

    return strstr(map, "alias hfi1.window");
}

static SendContext earn_ram(Hfi1 *hfi)
{
    SendContext sc = { CONTEXT, HFI1_PIO_BLOCKS - DEPTH, DEPTH, 1 };

    pio_start(hfi, &sc);
    pio_check_delivery(&sc, LARGE_PACKET);
    g_assert_false(has_ram(&sc));
    while (sc.filled < 3 * DEPTH) {
        pio_check_delivery(&sc, LARGE_PACKET);
    }
    WAIT_FOR(has_ram(&sc));
    return sc;
}

/* Returns the number of the block that it left out. */
static unsigned send_all_but_one(SendContext *sc, const Packet *packet)
{
    unsigned missing = g_test_rand_int_range(1, pio_blocks(packet));

    for (unsigned block = 0; block < pio_blocks(packet); block++) {
        if (block != missing) {
            pio_write_block(sc, sc->filled, hfi1_pbc(packet), packet, block);
        }
    }
    return missing;
}

static void finish(SendContext *sc, const Packet *packet, unsigned missing)
{
    peer_expect_nothing(sc->hfi->peer);
    pio_write_block(sc, sc->filled, hfi1_pbc(packet), packet, missing);
    sc->filled += pio_blocks(packet);
    peer_expect(sc->hfi->peer, packet);
    assert_field(*sc->credit, CREDIT, COUNTER,
                 sc->filled & R_CREDIT_COUNTER_MASK);
}

static void test_whole_packets_leave(Hfi1 *hfi)
{
    SendContext sc = earn_ram(hfi);

    for (size_t payload = 2048; payload <= 8192; payload += 1028) {
        const Packet *packet = PACKET(.payload_bytes = payload);

        finish(&sc, packet, send_all_but_one(&sc, packet));
    }
    g_assert_true(has_ram(&sc));
}

static void test_small_packets_trap_again(Hfi1 *hfi)
{
    SendContext sc = earn_ram(hfi);

    while (sc.filled < 4 * DEPTH) {
        pio_check_delivery(&sc, PACKET(.payload_bytes = 64));
    }
    WAIT_FOR(!has_ram(&sc));
    qtest_writel(hfi->machine->qts, pio_address(&sc, 1, false), 0);
    machine_expect_log(hfi->machine, "*4-byte PIO write*");
    pio_expect_halt(&sc, R_SEND_CTXT_ERR_CROSSES_BOUNDARY_MASK);
    pio_check_delivery(&sc, LARGE_PACKET);
}

static void test_restart_discards(Hfi1 *hfi)
{
    SendContext sc = earn_ram(hfi);
    const Packet *packet = LARGE_PACKET;

    for (unsigned block = 1; block < pio_blocks(packet); block++) {
        pio_write_block(&sc, 0, 0, LARGE_PACKET, block);
    }
    pio_start(hfi, &sc);
    finish(&sc, packet, send_all_but_one(&sc, packet));
    g_assert_false(has_ram(&sc));
}

static void test_migration(Hfi1 *hfi)
{
    SendContext sc = earn_ram(hfi);
    const Packet *packet = LARGE_PACKET;
    unsigned missing = send_all_but_one(&sc, packet);

    machine_migrate(hfi->machine);
    peer_reconnect(hfi->peer);
    finish(&sc, packet, missing);
}

static void test_many_contexts(Hfi1 *hfi)
{
    enum { CONTEXTS = 20, MAPPED = 16, ONE_PAGE = 70 };
    g_autofree char *map = NULL;
    g_auto(GStrv) parts = NULL;
    SendContext sc;

    for (unsigned i = 0; i < CONTEXTS; i++) {
        sc = (SendContext) { i, (i + 2) * ONE_PAGE, ONE_PAGE, 1 };
        pio_start(hfi, &sc);
        while (sc.filled < 3 * DEPTH) {
            pio_check_delivery(&sc, LARGE_PACKET);
        }
    }
    map = qtest_hmp(hfi->machine->qts, "info mtree");
    parts = g_strsplit(strstr(map, "memory-region: pci_bridge_pci"),
                       "alias hfi1.window", -1);
    g_assert_cmpuint(g_strv_length(parts) - 1, ==, MAPPED);

    /* What one context reads there cannot stop another's packets. */
    g_assert_cmphex(hfi1_read(hfi, HFI1_PIO), !=,
                    hfi1_read(hfi, HFI1_PIO + IN_FIELD(PIO_ADDR, CONTEXT, 1)));
}

static void test_unplug(Hfi1 *hfi)
{
    SendContext sc = earn_ram(hfi);

    send_all_but_one(&sc, LARGE_PACKET);
    slot_unplug(&hfi->slot, "hfi0");
    g_assert_false(has_ram(&sc));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/pio-window/whole-packets", test_whole_packets_leave);
    hfi1_add_test("/pio-window/small-packets", test_small_packets_trap_again);
    hfi1_add_test("/pio-window/restart", test_restart_discards);
    hfi1_add_test("/pio-window/migration", test_migration);
    hfi1_add_test("/pio-window/many-contexts", test_many_contexts);
    hfi1_add_test("/pio-window/unplug", test_unplug, .end = STAGE_UNPLUGGED);
    return g_test_run();
}
