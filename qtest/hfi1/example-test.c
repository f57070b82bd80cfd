/*
 * The test that docs/qtest.md shows.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hfi1/driver.h"

static void test_ping_pong(Hfi1 *hfi)
{
    const Packet *ping = PACKET(.payload_bytes = 100);
    const Packet *pong = PACKET(.payload_bytes = 4096, .psn = 1);

    /* The card is Active. Send by PIO, and get both blocks' credits back. */
    pio_send(&hfi->pio, ping);
    peer_expect(hfi->peer, ping);
    assert_csr(hfi, A_DCC_PRF_PORT_XMIT_PKTS_CNT, 1);
    assert_field(*hfi->pio.credit, CREDIT, COUNTER, 2);

    /* The answer's header and payload must arrive intact. */
    peer_send(hfi->peer, pong);
    assert_field(queue_expect(&hfi->verbs, pong), RHF, TYPE, HFI1_RCV_IB);

    /* A mistake is logged. Any line that a test does not expect fails it. */
    hfi1_write(hfi, A_CCE_REVISION, 0);
    machine_expect_log(hfi->machine, "hfi0: CCE_REVISION*read-only*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    hfi1_add_test("/example/ping-pong", test_ping_pong);
    return g_test_run();
}
