/*
 * The QLE7140's saved state.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qobject/qdict.h"
#include "common/migration.h"
#include "common/process.h"
#include "qle7140/driver.h"

#define MARK 0x4d61726b65642121ull

static void test_mid_send(Qle *qle)
{
    const Packet *first = PACKET(), *second = PACKET();
    const Packet *half = PACKET(.payload_bytes = 1000), *held = PACKET();

    qle_inject(qle, "egress-hold; rx-stall");
    qle_send(qle, 9, first);
    qle_send(qle, 3, second);
    qle_fill(qle, FIRST_LARGE, half, 0, 100);
    peer_send(qle->peer, held);
    settle();
    machine_migrate(qle->machine);
    peer_reconnect(qle->peer);

    peer_expect(qle->peer, first);
    peer_expect(qle->peer, second);
    qle_fill(qle, FIRST_LARGE, half, 100, qle_buffer_dwords(half));
    peer_expect(qle->peer, half);
    qle_expect(qle, 0, held);
    qle_expect_no_interrupt(qle);
}

static void check_refused(Qle *qle, GBytes *state, size_t offset,
                          const char *message)
{
    g_autoptr(GBytes) damaged = state_with_byte(state, offset, UINT8_MAX);
    g_autoptr(QDict) reply = NULL;

    machine_expect_refusal(qle->machine, damaged, message);

    /* What was refused is still in the card, and nothing may act on it. */
    reply = qtest_qmp(qle->machine->qts, "{'execute': 'qom-get', "
                      "'arguments': {'path': 'hfi0', 'property': 'inspect'}}");
    g_assert_true(qdict_haskey(reply, "error"));
    g_assert_cmphex(qle_read(qle, A_REVISION), ==, 0);
}

static void test_damaged(Qle *qle)
{
    /* From the EEPROM's comment */
    enum { TRAINING = 89, FIRST_BUFFER_DWORDS = 100 };
    static const char comment[] = "Tested successfully";
    g_autoptr(GBytes) state = machine_save(qle->machine);
    size_t landmark = state_find(state, comment, sizeof(comment));

    check_refused(qle, state, landmark + TRAINING, "*link's state is known");
    check_refused(qle, state, landmark + FIRST_BUFFER_DWORDS,
                  "*the send buffer is possible");
    g_assert_true(machine_load(qle->machine, state));
    machine_resume(qle->machine);
    peer_reconnect(qle->peer);
}

static void test_loop_without_its_bit(Qle *qle)
{
    uint64_t ctrl = qle_read(qle, A_IBC_CTRL);
    uint64_t saved = cpu_to_be64(ctrl | R_IBC_CTRL_LOOPBACK_MASK);
    g_autoptr(GBytes) state = NULL, damaged = NULL;
    unsigned descriptors;

    qle_modify(qle, A_IBC_CTRL, 0, R_IBC_CTRL_LOOPBACK_MASK);
    state = machine_save(qle->machine);
    damaged = state_with_byte(state, state_find(state, &saved, sizeof(saved)),
                              ctrl >> (64 - BITS_PER_BYTE));
    g_assert_true(machine_load(qle->machine, damaged));
    machine_resume(qle->machine);
    descriptors = process_descriptors(qtest_pid(qle->machine->qts));
    qle_modify(qle, A_IBC_CTRL, 0, R_IBC_CTRL_LOOPBACK_MASK);
    g_assert_cmpuint(process_descriptors(qtest_pid(qle->machine->qts)), ==,
                     descriptors);

    qle_modify(qle, A_IBC_CTRL, R_IBC_CTRL_LOOPBACK_MASK, 0);
    qle_expect_link(qle, QLE_POLLING, QLE_DOWN);
    peer_reconnect(qle->peer);
    qle_link_up(qle);
}

static void test_fixture(Qle *qle)
{
    g_autoptr(GBytes) state = NULL;

    qle_write(qle, A_SCRATCH, MARK);
    machine_write_fixture(qle->machine);
    state = read_fixture("qle7140-v1.state.gz");
    qle->peer->cable.peer_is_away = true;
    g_assert_true(machine_load(qle->machine, state));
    machine_resume(qle->machine);
    peer_reconnect(qle->peer);
    assert_csr(qle, A_SCRATCH, MARK);

    /* Its queue was wherever this driver put it at the time. */
    qle_start_context(qle, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    qle_add_test("/migration/mid-send", test_mid_send);
    qle_add_test("/migration/damaged", test_damaged);
    qle_add_test("/migration/loop-without-its-bit", test_loop_without_its_bit);
    qle_add_test("/migration/fixture", test_fixture);
    return g_test_run();
}
