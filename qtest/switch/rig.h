/*
 * An hfi-switch under test, with mock hosts. The first plays the manager.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef QTEST_SWITCH_RIG_H
#define QTEST_SWITCH_RIG_H

#include <gio/gio.h>
#include <infiniband/mad.h>
#include "common/peer.h"

enum { RIG_HOSTS = 48, SWITCH_LID = 60, OPA_MAD_VERSION = 0x80 };
enum { STATE_DOWN = 1, STATE_INIT, STATE_ARMED, STATE_ACTIVE };

typedef struct Rig {
    char *folder;
    GSubprocess *process;
    GDataInputStream *output;
    WireFabric fabric;
    Peer *hosts[RIG_HOSTS + 1];     /* from 1, and host N has LID N */
} Rig;

/* Runs hfi-switch to its end in a scratch folder, and returns its errors. */
char *rig_run_to_failure(const char *arguments, const char *topology);

/* @topology, unless NULL, is written to a file and given to --topology. */
Rig *rig_start(WireFabric fabric, const char *arguments, const char *topology);
void rig_stop(Rig *rig);
void rig_expect_warning(Rig *rig, const char *pattern);
/* Returns what is wrong with the fault, or NULL. */
char *rig_try_fault(Rig *rig, const char *fault);
void rig_fault(Rig *rig, const char *fault);

/* Replaces a host with one that has yet to connect. */
Peer *rig_new_host(Rig *rig, unsigned host);
/* Also connects it, and trains its link. */
Peer *rig_link(Rig *rig, unsigned host);

/* A path is the ports after the first switch. */
#define PATH(...) ((const uint8_t[IB_SUBNET_PATH_HOPS_MAX]) { __VA_ARGS__ })

/* Sends a MAD, and unless @answer is NULL waits for one. */
void rig_exchange(Rig *rig, unsigned dlid, const uint8_t *mad, size_t length,
                  uint8_t *answer);
/* Returns the status; @data is replaced by the answer's. */
unsigned rig_smp(Rig *rig, const uint8_t *path, unsigned method,
                 unsigned attribute, unsigned modifier, uint8_t *data);
/* These two, and traps, are for InfiniBand only. */
void rig_pma(Rig *rig, unsigned method, unsigned attribute, uint8_t *data);
uint64_t rig_counter(Rig *rig, unsigned port, enum MAD_FIELDS field);

bool rig_is_down(Rig *rig, const uint8_t *path, unsigned port);
void rig_enable(Rig *rig, const uint8_t *path, unsigned port);
void rig_activate(Rig *rig, const uint8_t *path, unsigned port);
/* Gives a switch a LID, and a port for each of the first 64 LIDs. */
void rig_route(Rig *rig, const uint8_t *path, unsigned lid,
               const uint8_t ports[IB_SMP_DATA_SIZE]);
/* A lone InfiniBand switch on which that many hosts are Active */
Rig *rig_start_active(unsigned hosts, const char *arguments);
void rig_check_delivery(Rig *rig, unsigned from, unsigned to);
/* Likewise both ways, between the manager and @host */
void rig_check_traffic(Rig *rig, unsigned host);
/* Waits for a polling host's link, activates it, and checks traffic. */
void rig_check_return(Rig *rig, unsigned host);

#endif
