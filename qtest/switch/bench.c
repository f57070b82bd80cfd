/*
 * The switch alone, between mock hosts. Each line is NAME, UNIT and VALUE,
 * with tabs between, for hfi-lab bench.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/units.h"
#include "switch/rig.h"

#define RUN_US G_USEC_PER_SEC
#define BURST 256

static double switch_figure(Rig *rig, const char *file, const char *format)
{
    g_autofree char *path = g_strdup_printf(
        "/proc/%s/%s", g_subprocess_get_identifier(rig->process), file);
    g_autofree char *text = NULL;

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return g_ascii_strtod(strstr(text, format) + strlen(format), NULL);
}

static double switch_cpu_ns(Rig *rig)
{
    return switch_figure(rig, "schedstat", "");
}

/* Every host sends to the next. Returns packets per second of switch CPU. */
static double circulate(Rig *rig, unsigned hosts, size_t payload)
{
    g_autofree Packet *packets = g_new(Packet, hosts + 1);
    int64_t end = g_get_monotonic_time() + RUN_US;
    double start_ns = switch_cpu_ns(rig);
    uint64_t delivered = 0;

    for (unsigned i = 1; i <= hosts; i++) {
        packets[i] = *PACKET(.dlid = i % hosts + 1, .payload_bytes = payload);
    }
    while (g_get_monotonic_time() < end) {
        for (unsigned i = 1; i <= hosts; i++) {
            RingPacket packet = packet_on_ring(&packets[i]), arrived;
            Cable *cable = &rig->hosts[i]->cable;

            for (; cable_peek(cable, 0, &arrived); delivered++) {
                cable_pop(cable, 0, &arrived);
            }
            for (unsigned n = 0; n < BURST && cable_send(cable, 0, &packet);) {
                n++;
            }
            peer_flush(rig->hosts[i]);
        }
    }
    return delivered / (switch_cpu_ns(rig) - start_ns) * 1e9;
}

static void measure(unsigned hosts)
{
    Rig *rig = rig_start_active(hosts, "");
    double idle_ns;

    printf("Switch, %u ports, 32 B\tpackets/s\t%f\n", hosts,
           circulate(rig, hosts, 32));
    printf("Switch, %u ports, 4 KiB\tMiB/s\t%f\n", hosts,
           circulate(rig, hosts, 4 * KiB) * 4 * KiB / MiB);
    printf("Switch, %u ports, memory\tMiB a port\t%f\n", hosts,
           (switch_figure(rig, "status", "RssAnon:") +
            switch_figure(rig, "status", "RssShmem:")) / KiB / hosts);
    rig_stop(rig);

    rig = rig_start_active(hosts, "");
    idle_ns = switch_cpu_ns(rig);
    g_usleep(RUN_US);
    printf("Switch, %u ports, idle\t%% of a core\t%f\n", hosts,
           (switch_cpu_ns(rig) - idle_ns) / (RUN_US * 10));
    rig_stop(rig);
}

static void measure_few_and_many(void)
{
    measure(4);
    measure(RIG_HOSTS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/switch/bench", measure_few_and_many);
    return g_test_run();
}
