/*
 * hfi-switch refuses what is wrong, says why, and harms no other port.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "switch/rig.h"

static void assert_matches(char *owned, const char *pattern)
{
    g_autofree char *message = owned;

    if (!message || strchr(message, '\n') ||
        !g_pattern_match_simple(pattern, message)) {
        g_error("the message is \"%s\", not \"%s\"", message, pattern);
    }
}

static void test_options_and_files(void)
{
    static const struct { const char *options, *topology, *message; } rows[] = {
        { "--ports=49", NULL, "*--ports 49 is not one of 1..48" },
        { "--fabric=ethernet", NULL, "*neither omni-path nor infiniband" },
        { "--guid=x", NULL, "*--guid x is not a GUID" },
        { "--listen=1=nowhere", NULL, "*neither HOST:PORT nor a path*" },
        { "--ports=2 --connect=3=./x", NULL, "*with N one of 1..2" },
        { "--ports=2 --hosts=3", NULL, "*there are ports for 2" },
        { "--topology=absent", NULL, "*'absent': No such file*" },
        { "--topology=/dev/zero", NULL, "*:1: not text*" },
        { "--fault='switch:1 drop'", NULL, "*no switch answers there*" },
        { "", "# Nothing", "*there is no switch" },
        { "", "\nRouter 1 \"r\"", "*fabric.txt:2: expected 'Switch PORTS*" },
        { "", "[1] \"a\"[1]", "*:1: expected*" },
        { "", "Switch 49 \"a\"", "*:1: 49 ports is not one of 1..48" },
        { "", "Switch 1 \"a\"\nCa 1 \"a\"", "*:2: \"a\" is defined twice" },
        { "", "Switch 1 \"a\"\n[1] \"b\"[1]", "*:2: \"b\" is not defined" },
        { "", "Switch 2 \"a\"\n[1] \"a\"[3]", "*:2: \"a\" has no port 3" },
        { "", "Switch 3 \"a\"\n[1] \"a\"[2]\n[1] \"a\"[3]",
          "*:3: port 1 of \"a\" has two cables" },
        { "", "Ca 2 \"a\"\n[1] \"a\"[2]", "*:2: a cable needs a switch*" },
        { "", "switchguid=0x1\nSwitch 1 \"a\"\nSwitch 1 \"S-0000000000000001\"",
          "*:3: another switch has GUID 0x0000000000000001" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_matches(rig_run_to_failure(rows[i].options, rows[i].topology),
                       rows[i].message);
    }
}

static void test_faults(void)
{
    Rig *rig = rig_start_active(2, "--ports=2");

    assert_matches(rig_try_fault(rig, "hub:1 drop"), "*is 'switch'");
    assert_matches(rig_try_fault(rig, "switch:3 drop"), "*not one of 1..2");
    assert_matches(rig_try_fault(rig, "switch:2 melt"), "*it has drop, *");
    assert_matches(rig_try_fault(rig, "switch:2 drop rate=2"), "*rate=0..1*");
    assert_matches(rig_try_fault(rig, "switch:2 cable-pull x=1"), "*no keys");
    rig_check_traffic(rig, 2);
    rig_stop(rig);
}

static void test_peers(void)
{
    WireHello hello = { WIRE_MAGIC, 99, WIRE_FABRIC_INFINIBAND };
    Rig *rig = rig_start_active(2, "");
    Peer *peer = rig_new_host(rig, 3);

    peer_connect_mute(peer);
    peer_write_frame(peer, (WireHeader) { WIRE_HELLO, .length = sizeof(hello) },
                     &hello, -1);
    rig_expect_warning(rig, "*switch:3: cable disconnected: *version 99*");

    peer = rig_link(rig, 4);
    peer_write_frame(peer, (WireHeader) { UINT8_MAX }, NULL, -1);
    rig_expect_warning(rig, "*switch:4: *unexpected frame of type 255*");
    rig_check_delivery(rig, 1, 2);

    peer = rig_new_host(rig, 5);
    peer->identity = rig->hosts[2]->identity;
    peer_connect(peer);
    peer_poll(peer);
    rig_expect_warning(rig, "*switch:5 stays down: *the peer of switch:2");
    rig_check_delivery(rig, 1, 2);
    g_assert_false(link_is_up(&peer->cable.link));
    peer_disconnect(rig->hosts[2]);

    /* Each port that was wronged serves a good host. */
    rig_route(rig, PATH(), SWITCH_LID,
              (uint8_t[IB_SMP_DATA_SIZE]) { 0, 1, 2, 3, 4, 5 });
    rig_check_return(rig, 5);
    for (unsigned host = 3; host <= 4; host++) {
        rig_link(rig, host);
        rig_check_return(rig, host);
    }
    rig_stop(rig);
}

static void test_socket_in_use(void)
{
    Rig *rig = rig_start_active(2, "");
    g_autofree char *option = g_strdup_printf("--listen=1=%s/3.sock",
                                              rig->folder);
    g_autofree char *errors = rig_run_to_failure(option, NULL);

    g_assert_true(g_pattern_match_simple("*cannot listen*in use", errors));
    rig_link(rig, 3);
    rig_check_traffic(rig, 2);
    rig_stop(rig);
}

static uint8_t any_of(const uint8_t *choices, size_t count)
{
    return choices[g_test_rand_int_range(0, count)];
}

static Rig *start_for_random_mads(const void *fabric)
{
    Rig *rig = rig_start(GPOINTER_TO_INT(fabric), "",
        "Switch 4 \"a\"\n[1] \"h\"[1]\n[2] \"b\"[2]\n[3] \"b\"[3]\n"
        "[4] \"g\"[1]\nSwitch 4 \"b\"\nCa 1 \"h\"\nCa 1 \"g\"");

    rig_link(rig, 1);
    return rig;
}

/* A manager that has disabled its own port cannot undo that. */
static Rig *restart_if_cut_off(Rig *rig, const void *fabric)
{
    if (link_is_up(&rig->hosts[1]->cable.link)) {
        return rig;
    }
    rig_stop(rig);
    return start_for_random_mads(fabric);
}

/* As a new manager would, whatever the last one wrote */
static void check_programmed_again(Rig *rig)
{
    enum { SECOND_HOST_PORT = 4 };

    rig_link(rig, 1);
    rig_activate(rig, PATH(), 1);
    rig_enable(rig, PATH(), SECOND_HOST_PORT);
    rig_link(rig, 2);
    rig_activate(rig, PATH(), SECOND_HOST_PORT);
    rig_route(rig, PATH(), SWITCH_LID,
              (uint8_t[IB_SMP_DATA_SIZE]) { 0, 1, SECOND_HOST_PORT });
    rig_check_traffic(rig, 2);
}

/* Well-formed enough to get past the first checks, and random from there. */
static void test_random_mads(const void *data)
{
    enum { CLASS = 1, METHOD = 3, STATUS, HOP = 6, HOPS, ATTRIBUTE = 16,
           MODIFIER = 20, BYTES = 2048 };
    static const uint8_t classes[] = { 0x01, 0x04, 0x81, 0x81 };
    static const uint8_t small[] = { 0, 0, 0, 1, 1, 2, 3, 4, 48, 0x7f, 0xff };
    static const uint8_t attributes[] = {
        0x01, 0x10, 0x11, 0x12, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1b, 0x1d, 0x1e,
        0x31, 0x40, 0x41, 0x42, 0x43, 0x44, 0x80, 0x80, 0x81, 0x82, 0x84, 0x87,
        0x8a, 0x8b, 0x8d, 0x8e,
    };
    bool is_opa = GPOINTER_TO_INT(data) == WIRE_FABRIC_OMNI_PATH;
    Rig *rig = start_for_random_mads(data);
    uint8_t mad[BYTES];

    for (unsigned round = 0; round < 5000; round++) {
        for (size_t i = 0; i < sizeof(mad); i++) {
            mad[i] = any_of(i < MODIFIER + 4 || i % 8 != 1 ? small : attributes,
                            sizeof(small));
        }
        mad[0] = mad[2] = is_opa ? OPA_MAD_VERSION : 1;
        mad[CLASS] = any_of(classes, sizeof(classes));
        mad[METHOD] = g_test_rand_int_range(1, 3);
        mad[STATUS] &= g_test_rand_bit() ? 0 : UINT8_MAX;
        mad[HOP] = g_test_rand_bit() ? mad[HOP] : 1;
        mad[HOPS] = g_test_rand_bit() ? mad[HOPS] : 1;
        stw_be_p(mad + ATTRIBUTE, any_of(attributes, sizeof(attributes)));
        rig = restart_if_cut_off(rig, data);
        rig_exchange(rig, PACKET_PERMISSIVE_LID, mad,
                     4 * g_test_rand_int_range(0, is_opa ? 513 : 65), NULL);
        settle();
        /* Unread answers would hold up the requests behind them. */
        peer_discard(rig->hosts[1]);
    }
    /* Its answer also shows that the last MAD has taken effect. */
    rig_fault(rig, "b:2 link-bounce");
    settle();
    rig = restart_if_cut_off(rig, data);
    check_programmed_again(rig);
    rig_stop(rig);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/bad-input/options-and-files", test_options_and_files);
    g_test_add_func("/bad-input/faults", test_faults);
    g_test_add_func("/bad-input/peers", test_peers);
    g_test_add_func("/bad-input/socket-in-use", test_socket_in_use);
    g_test_add_data_func("/bad-input/mads/omni-path",
                         GINT_TO_POINTER(WIRE_FABRIC_OMNI_PATH),
                         test_random_mads);
    g_test_add_data_func("/bad-input/mads/infiniband",
                         GINT_TO_POINTER(WIRE_FABRIC_INFINIBAND),
                         test_random_mads);
    return g_test_run();
}
