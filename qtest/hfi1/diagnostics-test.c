/*
 * What the HFI 100 shows a user: its decoded state, captured packets, and the
 * mistakes of a driver that silicon would pass over.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qobject/qlist.h"
#include "common/capture.h"
#include "common/file.h"
#include "common/migration.h"
#include "hfi1/driver.h"

static QDict *inspect(Hfi1 *hfi)
{
    g_autoptr(QDict) reply = qtest_qmp(hfi->machine->qts,
        "{'execute': 'qom-get', "
        "'arguments': {'path': 'hfi0', 'property': 'inspect'}}");

    return qobject_ref(qdict_get_qdict(reply, "return"));
}

static QDict *find_row(QDict *card, const char *list, const char *key,
                       int64_t index)
{
    const QListEntry *entry;

    QLIST_FOREACH_ENTRY(qdict_get_qlist(card, list), entry) {
        QDict *row = qobject_to(QDict, qlist_entry_obj(entry));

        if (qdict_get_int(row, key) == index) {
            return row;
        }
    }
    g_error("%s has no %s %" PRId64, list, key, index);
}

#define assert_int(dict, key, value) \
    g_assert_cmpint(qdict_get_int(dict, key), ==, value)
#define assert_str(dict, key, value) \
    g_assert_cmpstr(qdict_get_str(dict, key), ==, value)

static void test_inspect(Hfi1 *hfi)
{
    g_autoptr(QDict) card = NULL;
    QDict *row;

    hfi1_check_traffic(hfi);
    hfi1_inject(hfi, "sdma-halt engine=2; drop");
    pio_send(&hfi->pio, PACKET());
    card = inspect(hfi);

    row = qdict_get_qdict(card, "link");
    assert_str(row, "logical", "Active");
    assert_str(row, "cable", "shared-memory");
    assert_int(row, "lid", TEST_LID);
    row = find_row(card, "send-contexts", "context", hfi->pio.index);
    assert_int(row, "head", hfi->pio.filled);
    assert_int(row, "blocks", hfi->pio.depth);
    assert_int(find_row(card, "sdma-engines", "engine", 0), "head", 1);
    assert_str(find_row(card, "sdma-engines", "engine", 2), "state", "halted");
    row = find_row(card, "receive-contexts", "context", hfi->verbs.index);
    assert_int(row, "tail", hfi->verbs.entry_dws);
    assert_int(row, "sequence", 1);
    assert_str(find_row(card, "interrupts", "source", HFI1_IS_SDMA_ENG_ERR + 2),
               "name", "SDMA engine error 2");
    g_assert_true(qdict_haskey(qdict_get_qdict(card, "errors"),
                               "SEND_DMA_ENG_ERR_STATUS[2]"));
    assert_int(qdict_get_qdict(card, "counters"), "DCC_PRF_PORT_RCV_PKTS_CNT",
               1);
    assert_int(qdict_get_qdict(card, "faults"), "dropped", 1);

    hfi1_inject(hfi, "clear");
    sdma_expect_halt(&hfi->sdma[2], R_SDMA_ERR_TIMEOUT_MASK);
}

static void test_inspect_changes_nothing(Hfi1 *hfi)
{
    g_autoptr(GBytes) before = NULL, after = NULL;

    hfi1_check_traffic(hfi);
    hfi1_inject(hfi, "freeze on=read:DCC_PRF_PORT_RCV_PKTS_CNT");
    qobject_unref(inspect(hfi));
    assert_csr(hfi, A_CCE_STATUS, 0);

    before = machine_save(hfi->machine);
    g_assert_true(machine_load(hfi->machine, before));
    qobject_unref(inspect(hfi));
    after = machine_save(hfi->machine);
    g_assert_true(g_bytes_equal(before, after));
    machine_resume(hfi->machine);
    peer_reconnect(hfi->peer);
}

static int capture_fd;

static void test_capture(Hfi1 *hfi)
{
    g_autofree char *path = anonymous_file_path(capture_fd);
    const Packet *sent = PACKET(), *bypass = PACKET_BYPASS();
    const Packet *held = PACKET(.flags = PACKET_BAD_ICRC, .payload_bytes = 0);
    g_autoptr(GBytes) file = NULL;
    const uint8_t *next, *start;
    size_t size;

    /* Packets that have to wait appear once, when they move. */
    hfi1_inject(hfi, "egress-hold; rx-stall context=1");
    pio_send(&hfi->pio, sent);
    peer_send(hfi->peer, held);
    settle();
    hfi1_inject(hfi, "egress-release");
    sdma_send(&hfi->sdma[0], bypass);
    hfi1_inject(hfi, "rx-resume context=1");
    settle();

    file = read_file(path);
    start = g_bytes_get_data(file, &size);
    next = capture_first_record(file);
    g_assert_cmphex(capture_check_record(&next, false, sent), ==,
                    hfi1_pbc(sent));
    g_assert_cmphex(capture_check_record(&next, false, bypass), ==,
                    hfi1_pbc(bypass));
    assert_field(capture_check_record(&next, true, held), RHF, ICRC_ERR, true);
    g_assert_cmpuint(next - start, ==, size);

    peer_expect(hfi->peer, sent);
    peer_expect(hfi->peer, bypass);
    queue_expect_header(&hfi->verbs, held, R_RHF_ICRC_ERR_MASK);
}

/* Expects a complaint at the write, and then puts the old value back. */
static void check_complaint(Hfi1 *hfi, uint64_t csr, uint64_t value,
                            const char *message)
{
    uint64_t old = hfi1_read(hfi, csr);

    hfi1_write(hfi, csr, old);
    hfi1_write(hfi, csr, value);
    machine_expect_log(hfi->machine, message);
    hfi1_write(hfi, csr, old);
    machine_skip_log(hfi->machine);
}

static void test_bad_positions(Hfi1 *hfi)
{
    const uint64_t head = USER_CSR(RCV_HDR_HEAD, hfi->verbs.index);
    const Packet *packet = PACKET();

    peer_send(hfi->peer, packet);
    queue_take_packet(&hfi->verbs, packet);
    check_complaint(hfi, head, 64,
                    "hfi0: RCV_HDR_HEAD[1]: *0 to 64*tail at 32");
    check_complaint(hfi, head, 16, "hfi0: RCV_HDR_HEAD[1]: *0 to 16*");
    check_complaint(hfi, USER_CSR(RCV_EGR_INDEX_HEAD, hfi->verbs.index), 1,
                    "hfi0: RCV_EGR_INDEX_HEAD[1]: *0 to 1*tail at 0");

    hfi1_inject(hfi, "egress-hold");
    sdma_send(&hfi->sdma[6], packet);
    check_complaint(hfi, UNIT_CSR(SEND_DMA_TAIL, 6), 0,
                    "hfi0: SEND_DMA_TAIL[6]: moved from 1 to 0*");
    hfi1_inject(hfi, "egress-release");
    peer_expect(hfi->peer, packet);
}

#define CHECK_FIXED(hfi, name, unit, change) \
    check_complaint(hfi, UNIT_CSR(name, unit), \
                    hfi1_read(hfi, UNIT_CSR(name, unit)) ^ (change), \
                    "hfi0: " #name "[" #unit "]: changed *is enabled")

static void test_changes_while_enabled(Hfi1 *hfi)
{
    CHECK_FIXED(hfi, RCV_HDR_ADDR, 1, HFI1_RCV_PAGE_BYTES);
    CHECK_FIXED(hfi, RCV_HDR_CNT, 1, 2);
    CHECK_FIXED(hfi, RCV_HDR_ENT_SIZE, 1, 1);
    CHECK_FIXED(hfi, RCV_EGR_CTRL, 1, 1);
    CHECK_FIXED(hfi, SEND_CTXT_CTRL, 159, IN_FIELD(SEND_CTXT_CTRL, BASE, 1));
    CHECK_FIXED(hfi, SEND_DMA_BASE_ADDR, 0, HFI1_RCV_PAGE_BYTES);
    CHECK_FIXED(hfi, SEND_DMA_LEN_GEN, 0, 2 * SDMA_RING_SIZE);
}

int main(int argc, char **argv)
{
    g_autofree char *capture = NULL;

    g_test_init(&argc, &argv, NULL);
    capture_fd = anonymous_file("capture", 0);
    capture = g_strdup_printf("capture=/dev/fd/%d", capture_fd);
    hfi1_add_test("/diagnostics/inspect", test_inspect);
    hfi1_add_test("/diagnostics/inspect-changes-nothing",
                  test_inspect_changes_nothing);
    hfi1_add_test("/diagnostics/capture", test_capture, .properties = capture);
    hfi1_add_test("/diagnostics/bad-positions", test_bad_positions);
    hfi1_add_test("/diagnostics/changes-while-enabled",
                  test_changes_while_enabled);
    return g_test_run();
}
