/*
 * Fuzzes the switch's management agents and forwarding, on both fabrics. Two
 * hosts are on two switches, which two cables join.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/bswap.h"
#include "../switch/agent.h"
#include "input.h"

#define TOPOLOGY "Switch 4 \"a\"\n[1] \"one\"[1]\n" \
                 "[2] \"b\"[2]\n[3] \"b\"[3]\n" \
                 "Switch 4 \"b\"\n[1] \"two\"[1]\nCa 1 \"one\"\nCa 1 \"two\"\n"

/* Host N has LID N + 1, and switch N has the next. */
enum { HOSTS = 2, HOST_PORT = 1, TRUNK_PORT, LIDS = 2 * HOSTS + 1 };

typedef struct Site {
    Fabric fabric;
    Peer *hosts[HOSTS];
} Site;

static Site sites[2];

static bool run_switch(void *unused, int64_t ns)
{
    return g_main_context_iteration(NULL, false);
}

static void forget_manager(Switch *sw, unsigned index)
{
    uint8_t *routes;

    g_byte_array_set_size(sw->unicast, 0);
    g_array_set_size(sw->multicast, 0);
    g_hash_table_remove_all(sw->tables);
    g_clear_handle_id(&sw->trap_timer, g_source_remove);
    sw->manager_lid = 0;
    sw->marks_fecn = false;
    sw->lid = HOSTS + 1 + index;
    sw->top_lid = LIDS - 1;
    routes = table_unicast_block(sw, 0, LIDS);
    memset(routes, TRUNK_PORT, LIDS);
    routes[index + 1] = HOST_PORT;
    for (unsigned port = 1; port <= sw->port_count; port++) {
        port_request(&sw->ports[port], PORT_DOWN, PHYSICAL_POLLING);
    }
}

static void start_over(Site *site)
{
    Switch **switches = (Switch **)site->fabric.switches->pdata;
    const Packet *packet = PACKET(.slid = 1, .dlid = 2);

    settle();
    for (unsigned i = 0; i < HOSTS; i++) {
        peer_offline(site->hosts[i], 0);
        forget_manager(switches[i], i);
    }
    settle();
    for (unsigned i = 0; i < HOSTS; i++) {
        peer_poll(site->hosts[i]);
        WAIT_FOR(link_is_up(&site->hosts[i]->cable.link) &&
                 switches[i]->ports[HOST_PORT].state == PORT_INIT);
        for (unsigned port = 1; port <= switches[i]->port_count; port++) {
            port_request(&switches[i]->ports[port], PORT_ARMED, 0);
            port_request(&switches[i]->ports[port], PORT_ACTIVE, 0);
        }
    }
    peer_send(site->hosts[0], packet);
    peer_expect(site->hosts[1], packet);
}

static void build_site(Site *site, WireFabric kind, const Agents *agents)
{
    const char *file = "topology";

    g_assert_true(g_file_set_contents(file, TOPOLOGY, -1, NULL));
    fabric_init(&site->fabric);
    site->fabric.kind = kind;
    site->fabric.agents = agents;
    fabric_read_topology(&site->fabric, file, &error_abort);
    for (unsigned i = 0; i < HOSTS; i++) {
        g_autofree char *path = g_strdup_printf("./%d-%u.sock", kind, i);

        plug_listen(site->fabric.host_ports->pdata[i], path, &error_abort);
        site->hosts[i] = peer_new_for(path);
        site->hosts[i]->fabric = kind;
        site->hosts[i]->identity.port = i;
        peer_connect(site->hosts[i]);
    }
    start_over(site);
}

static void send_mad(Input *input, Site *site, Peer *host)
{
    static const uint8_t classes[] = {
        CLASS_SUBNET, CLASS_PERFORMANCE, CLASS_DIRECTED,
    };
    const Agents *agents = site->fabric.agents;
    uint8_t class = TAKE_ONE_OF(input, classes);
    Packet packet = *PACKET_SMP(
        .payload_bytes = agents->mad_bytes, .slid = 1 + (host != *site->hosts),
        .dlid = class == CLASS_DIRECTED ? PACKET_PERMISSIVE_LID :
                HOSTS + 1 + take(input, 1) % HOSTS,
        .sc = class == CLASS_PERFORMANCE ? 0 : PACKET_MANAGEMENT_SC,
        .qpn = class == CLASS_PERFORMANCE);
    uint8_t *mad = packet.bytes + packet.header_bytes;
    size_t data = class == CLASS_DIRECTED ? agents->directed_data :
        class == CLASS_SUBNET ? agents->routed_data : agents->performance_data;
    const size_t header_bytes = DR_SLID + sizeof(uint64_t);
    Mad header = { { agents->version, class, agents->version, .hop = 1 } };

    header.method = METHOD_GET + take(input, 1) % 2;
    header.attribute = cpu_to_be16(take(input, 1));
    header.modifier = take(input, 4);
    header.hops = 1 + take(input, 1) % 3;
    stq_be_p(header.bytes + DR_SLID, UINT64_MAX);
    take_edits(input, &header, header_bytes);
    memset(mad, 0, agents->mad_bytes);
    memset(mad + agents->initial_path, TRUNK_PORT, class == CLASS_DIRECTED ?
           4 : 0);
    memcpy(mad, &header, MIN(header_bytes, data));
    take_bytes(input, mad + data, take(input, 1) % 128);
    take_edits(input, mad, agents->mad_bytes);
    peer_try_send(host, &packet);
}

static void send_packets(Input *input, Site *site, Peer *host)
{
    Packet packet = *PACKET(.dlid = take(input, 2));

    take_packet(input, &packet);
    for (unsigned count = 1 + take(input, 1) % 64; count; count--) {
        peer_try_send(host, &packet);
    }
}

static void act_as_peer(Input *input, Site *site, Peer *host)
{
    take_peer_step(input, host);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    static void (*const steps[])(Input *, Site *, Peer *) = {
        send_mad, send_mad, send_mad, send_mad, send_packets, act_as_peer,
    };
    Input input = { data, length };
    Site *site = &TAKE_ONE_OF(&input, sites);

    if (!site->fabric.agents) {
        wait_add_party(run_switch, sites);
        build_site(&sites[0], WIRE_FABRIC_OMNI_PATH, &opa_agents);
        build_site(&sites[1], WIRE_FABRIC_INFINIBAND, &ib_agents);
    }
    for (unsigned left = 50; left && input.length; left--) {
        Peer *host = TAKE_ONE_OF(&input, site->hosts);

        TAKE_ONE_OF(&input, steps)(&input, site, host);
        while (run_switch(NULL, 0)) {
            continue;
        }
    }
    start_over(site);
    return 0;
}
