/*
 * The thread that answers the doorbell of a shared-memory cable.
 *
 * A byte on the socket would do, but costs two turns of the main loop, which
 * is longer than a guest takes to send a packet. This thread sleeps on a
 * futex, and touches the card only under the big lock, as a vCPU does.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include <sys/syscall.h>
#include "qemu/main-loop.h"
#include "qemu/rcu.h"
#include "qemu/timer.h"
#include "port-transport.h"

#define SHORTEST_SLICE_NS (100 * SCALE_US)

/* The thread owns this, since no one can wait for it while holding the lock. */
struct HfiDoorbell {
    HfiPort *port;      /* NULL once the cable is closed */
    RingMemory *rings;
};

/* Linux 6.12 and later let a thread with a shorter slice preempt a vCPU. */
static void ask_for_short_slice(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        uint32_t nice, priority;
        uint64_t runtime, deadline, period;
    } attr = {};

    if (!syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0)) {
        attr.runtime = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

static void *answer(void *opaque)
{
    HfiDoorbell *doorbell = opaque;
    uint32_t heard = 0;

    rcu_register_thread();
    ask_for_short_slice();
    bql_lock();
    while (doorbell->port) {
        uint32_t rung;

        bql_unlock();
        rung = ring_bell_wait(doorbell->rings, heard);
        bql_lock();
        if (doorbell->port && rung != heard) {
            hfi_port_run(doorbell->port);
        }
        heard = rung;
    }
    bql_unlock();
    rcu_unregister_thread();
    ring_memory_unmap(doorbell->rings);
    g_free(doorbell);
    return NULL;
}

void hfi_port_doorbell_start(HfiPort *port)
{
    RingMemory *rings = ring_memory_map(cable_offer(&port->plug));
    QemuThread thread;

    if (rings) {
        port->plug.listens_to_bell = true;
        port->doorbell = g_new(HfiDoorbell, 1);
        *port->doorbell = (HfiDoorbell) { port, rings };
        qemu_thread_create(&thread, "hfi-doorbell", answer, port->doorbell,
                           QEMU_THREAD_DETACHED);
    }
}

void hfi_port_doorbell_stop(HfiPort *port)
{
    HfiDoorbell *doorbell = g_steal_pointer(&port->doorbell);

    if (doorbell) {
        doorbell->port = NULL;
        ring_bell_ring(doorbell->rings);
    }
}
