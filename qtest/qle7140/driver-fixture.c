/*
 * The tests' QLE7140 driver: what comes before and after a test.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qle7140/driver.h"

static void run_test(const void *data)
{
    const QleTest *test = data;
    g_autofree char *guid = g_strdup_printf("guid=%llu", TEST_GUID);
    Card *card = card_start_at(&qle7140_card, PEER_SHARED_MEMORY, guid,
                               test->stage);

    test->run(card->driver);
    card_bring_up(card, test->end);
    qle_check_traffic(card->driver);
    card_stop(card);
}

void qle_register_test(const char *path, const QleTest *test)
{
    g_test_add_data_func_full(path, g_memdup2(test, sizeof(*test)), run_test,
                              g_free);
}

void qle_check_traffic(Qle *qle)
{
    const Packet *packets[] = { PACKET(), PACKET(.payload_bytes = TEST_MTU) };

    for (size_t i = 0; i < ARRAY_SIZE(packets); i++) {
        qle_send(qle, i * FIRST_LARGE, packets[i]);
        peer_expect(qle->peer, packets[i]);
        peer_send(qle->peer, packets[i]);
        qle_expect(qle, 0, packets[i]);
    }
}
