/*
 * Omni-Path HFI 100: the card's state, and what its blocks ask of each other.
 *
 * A uint64_t here that is named after a register holds that register.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef HW_HFI1_HFI1_H
#define HW_HFI1_HFI1_H

#include "qemu/bitmap.h"
#include "qemu/timer.h"
#include "hw/i2c/bitbang_i2c.h"
#include "hw/common/card.h"
#include "hw/hfi1/regs.h"
#include "fabric/packet.h"
#include "pio-window.h"
#include "qsfp-module.h"
#include "statistics.h"

#define TYPE_HFI1 "hfi1"
OBJECT_DECLARE_SIMPLE_TYPE(Hfi1State, HFI1)

/* Which registers a reset reaches. */
enum {
    HFI1_RESET_CORE,    /* any reset, function level included */
    HFI1_RESET_DC,      /* those, and CCE_DC_CTRL */
    HFI1_RESET_QSFP,    /* any but retraining */
    HFI1_RESET_ASIC,    /* only a reset of the whole card */
};

typedef enum Hfi1ResetCause {
    HFI1_CARD_RESET,
    HFI1_FUNCTION_RESET,
    HFI1_RETRAINING_RESET,  /* the bus reset of the Gen3 transition */
} Hfi1ResetCause;

typedef enum Hfi1Stepping { HFI1_STEPPING_A0, HFI1_STEPPING_B1 } Hfi1Stepping;

#define HFI1_FIELD(member) CSR_FIELD(Hfi1State, member)

/* A second-level interrupt: its enabled bits pulse one source. */
typedef struct Hfi1Errors {
    uint64_t status;
    uint64_t mask;
} Hfi1Errors;

#define HFI1_ERROR_STATUS(reg, member, source) \
    CSR(reg, HFI1_FIELD(member.status), .raise = hfi1_error_raise, \
        .arg = source)
#define HFI1_ERROR_MASK(reg, member, source) \
    CSR(reg, HFI1_FIELD(member.mask), .rw = CSR_ALL_BITS, \
        .write = hfi1_error_mask_write, .arg = source)
#define HFI1_ERROR_CLEAR(reg, member, ...) \
    CSR(reg, HFI1_FIELD(member.status), .w1c = CSR_ALL_BITS, \
        .write_only = true, __VA_ARGS__)

typedef struct Hfi1Cce {
    uint64_t status;
    uint64_t dc_ctrl;
    Hfi1Errors errors;
    uint64_t int_map[HFI1_INT_SOURCES / CSR_BYTES];
    uint64_t int_status[HFI1_INT_WORDS];
    uint64_t int_mask[HFI1_INT_WORDS];
    uint64_t int_blocked[HFI1_INT_WORDS];
    uint64_t int_counters[HFI1_INT_COUNTERS];

    /* Empty except within a call into the card. */
    DECLARE_BITMAP(vectors_due, HFI1_MSIX_VECTORS);
} Hfi1Cce;

typedef struct Hfi1Asic {
    uint64_t sbus_request;
    uint64_t sbus_execute;
    uint64_t sbus_result;
    uint64_t sbus_counters;
    uint64_t therm;
    uint64_t pcie_host_cmd;
    uint64_t pcie_host_status;
    uint64_t eep_addr_cmd;
    uint64_t fw_ctrl;
    Hfi1Errors misc_errors;
} Hfi1Asic;

typedef struct Hfi1QsfpCage {
    uint64_t in;
    uint64_t oe;
    uint64_t invert;
    uint64_t out;
    Hfi1Errors events;
} Hfi1QsfpCage;

typedef struct Hfi1Qsfp {
    Hfi1QsfpCage cages[HFI1_QSFP_CAGES];
    bitbang_i2c_interface i2c;
    QsfpModule *module;
} Hfi1Qsfp;

typedef struct Hfi1Dc {
    uint64_t port_config;
    uint64_t port_config1;
    uint64_t sc_vl_table[2];
    uint64_t led;
    uint64_t lcb_loopback;
    uint64_t portrcv_info;
    uint64_t portrcv_header[2];
    Hfi1Errors errors;
    Hfi1Errors lcb_errors;
} Hfi1Dc;

typedef struct Hfi1Firmware {
    uint64_t ram_setup;
    uint64_t ram_ctrl;
    uint64_t ram_data;
    uint64_t reply;
    uint64_t rst;
    uint64_t mode;
    uint64_t messages;
    uint64_t ext_dev0;
    uint64_t ext_dev1;
    Hfi1Errors errors;

    bool authenticated;
    uint64_t messages_due;  /* not shown until the host clears the flag */
    uint8_t data_ram[4 * KiB];
    uint8_t code_ram[32 * KiB];
} Hfi1Firmware;

typedef struct Hfi1Link {
    uint64_t remote_guid;
    uint64_t remote_node_type;
    uint64_t remote_port;

    uint8_t state;          /* a Hfi1PhysicalState */
    uint8_t host_busy;      /* what training waits for; see link.c */
    bool quick;             /* to come up without asking the host */
    QEMUTimer *patience;
    bool idle_message_unread;
    uint64_t idle_message;
} Hfi1Link;

typedef struct Hfi1Checks {
    uint64_t enable;
    uint64_t vl;
    uint64_t job_key;
    uint64_t partition_key;
    uint64_t slid;
    uint64_t opcode;
} Hfi1Checks;

typedef struct Hfi1Egress {
    uint64_t ctrl;
    uint64_t bth_qp;
    uint64_t sc2vl[4];
    uint64_t len_check[2];
    uint64_t global_credit;
    uint64_t vl_credit[HFI1_DATA_VLS];
    uint64_t vl15_credit;
    uint64_t err_info;
    Hfi1Errors errors;
    Hfi1Errors send_errors;
} Hfi1Egress;

typedef struct Hfi1SendContext {
    uint64_t ctrl;
    uint64_t status;
    uint64_t credit_ctrl;
    uint64_t credit_addr;
    Hfi1Errors errors;
    Hfi1Checks checks;

    /* In blocks */
    uint16_t head;
    uint16_t complete;      /* how many from the head on are fully written */
    uint16_t freed;
    uint16_t returned;
} Hfi1SendContext;

typedef struct Hfi1Pio {
    MemoryRegion region;
    Hfi1Errors errors;
    Hfi1SendContext contexts[HFI1_SEND_CONTEXTS];

    DECLARE_BITMAP(stalled, HFI1_SEND_CONTEXTS);
    /* Those whose first packet may be finished without a trap */
    DECLARE_BITMAP(watched, HFI1_SEND_CONTEXTS);
    Hfi1PioWindows windows;
    uint16_t written[HFI1_PIO_BLOCKS];  /* see pio.c */
    uint8_t memory[HFI1_PIO_BLOCKS * HFI1_PIO_BLOCK_BYTES];
} Hfi1Pio;

typedef struct Hfi1SdmaEngine {
    uint64_t ctrl;
    uint64_t status;
    uint64_t base_addr;
    uint64_t len_gen;
    uint64_t tail;
    uint64_t head;
    uint64_t head_addr;
    uint64_t reload_cnt;
    uint64_t desc_cnt;
    uint64_t fetched_cnt;
    Hfi1Errors errors;
    Hfi1Checks checks;

    uint8_t generation;
    uint32_t unreported;    /* descriptors since the last progress interrupt */
    uint8_t headers[HFI1_AHG_SLOTS][HFI1_AHG_HEADER_BYTES];
} Hfi1SdmaEngine;

typedef struct Hfi1Sdma {
    Hfi1Errors errors;
    Hfi1SdmaEngine engines[HFI1_SDMA_ENGINES];

    uint16_t stalled;
    uint8_t first_to_resume;
} Hfi1Sdma;

typedef struct Hfi1RcvContext {
    uint64_t ctrl;
    uint64_t egr_ctrl;
    uint64_t tid_ctrl;
    uint64_t key_ctrl;
    uint64_t hdr_addr;
    uint64_t hdr_cnt;
    uint64_t hdr_ent_size;
    uint64_t hdr_size;
    uint64_t hdr_tail_addr;
    uint64_t hdr_ovfl_cnt;
    uint64_t hdr_tail;
    uint64_t hdr_head;
    uint64_t egr_index_tail;
    uint64_t egr_index_head;
    uint64_t egr_offset_tail;
    uint64_t flows[HFI1_TID_FLOWS];

    uint8_t sequence;       /* of the last entry written */
    bool stalled;           /* a packet is waiting for room */
} Hfi1RcvContext;

typedef struct Hfi1Rx {
    uint64_t ctrl;
    uint64_t bth_qp;
    uint64_t multicast;
    uint64_t bypass;
    uint64_t vl15;
    uint64_t qp_map[HFI1_MAP_ENTRIES / CSR_BYTES];
    uint64_t partition_keys[HFI1_PARTITION_KEYS * sizeof(uint16_t) / CSR_BYTES];
    uint64_t rsm_cfg[HFI1_RSM_RULES];
    uint64_t rsm_select[HFI1_RSM_RULES];
    uint64_t rsm_match[HFI1_RSM_RULES];
    uint64_t rsm_map[HFI1_MAP_ENTRIES / CSR_BYTES];
    Hfi1Errors errors;
    Hfi1RcvContext contexts[HFI1_RCV_CONTEXTS];

    bool awaiting_host;     /* the link is up, and the driver not yet ready */
    bool holding;           /* some packet is waiting for the driver */
    uint64_t array[HFI1_RCV_ARRAY_ENTRIES];
} Hfi1Rx;

/* A port total, and a count for each VL. */
typedef struct Hfi1VlCounter {
    uint64_t total;
    uint64_t vl[HFI1_COUNTED_VLS];
} Hfi1VlCounter;

typedef struct Hfi1Counters {
    uint64_t send32[HFI1_SEND_COUNTERS32];
    uint64_t send64[HFI1_SEND_COUNTERS64];
    uint64_t rcv32[HFI1_RCV_COUNTERS32];
    uint64_t rcv64[HFI1_RCV_COUNTERS64];

    uint64_t xmit_flits;
    uint64_t xmit_packets;
    uint64_t xmit_multicast;
    uint64_t rcv_multicast;
    uint64_t rcv_errors;
    uint64_t rcv_dropped;
    Hfi1VlCounter rcv_flits;
    Hfi1VlCounter rcv_packets;
    Hfi1VlCounter rcv_fecn;
    Hfi1VlCounter rcv_becn;
    Hfi1VlCounter marked_fecn;
    uint64_t lcb_tx_flits;
    uint64_t lcb_rx_flits;

    int64_t wait_counted_ns;
} Hfi1Counters;

/* Injected faults that last. Each number is how many more are to be hit. */
typedef struct Hfi1Mischief {
    uint32_t ignored_commands;
    uint32_t refused_images;
    uint32_t failed_trainings;
    uint32_t wrong_sequences[HFI1_RCV_CONTEXTS];
} Hfi1Mischief;

struct Hfi1State {
    HfiCard card;

    /* Properties */
    Hfi1Stepping stepping;
    PCIExpLinkSpeed initial_speed;
    QsfpMedium medium;

    MemoryRegion bar;
    MemoryRegion csr_region;
    MemoryRegion rcv_array_region;
    MemoryRegion rom;
    Hfi1Mischief mischief;

    Hfi1Cce cce;
    Hfi1Asic asic;
    Hfi1Qsfp qsfp;
    Hfi1Dc dc;
    Hfi1Firmware firmware;
    Hfi1Link link;
    Hfi1Egress egress;
    Hfi1Sdma sdma;
    Hfi1Counters counters;
    Hfi1Rx rx;
    Hfi1Pio pio;

    /* A packet with its PBC, while it is put together for egress. */
    uint8_t assembly[RING_MAX_PACKET];
};

/* HFI1() without its check, for the paths that packets take. */
static inline Hfi1State *hfi1_of(DeviceState *device)
{
    return container_of(device, Hfi1State, card.pci.qdev);
}

/* An entry of a table that is packed into consecutive registers. */
static inline unsigned hfi1_table_entry(const uint64_t *table, unsigned index,
                                        unsigned bits)
{
    return extract64(table[index * bits / 64], index * bits % 64, bits);
}

/* A VL's lane in the cable, which is also its place in per-VL counters. */
static inline unsigned hfi1_vl_lane(unsigned vl)
{
    return vl == HFI1_VL15 ? CABLE_LANE_VL15 : vl;
}

static inline bool hfi1_is_kdeth(const PacketHeader *header, uint64_t bth_qp)
{
    return !((header->qpn ^ bth_qp) & R_BTH_QP_KDETH_MASK);
}

static inline uint64_t hfi1_kdeth_word(const PacketHeader *header)
{
    return ldq_le_p(header->bytes + header->bth_end);
}

/* How many entries RCV_EGR_CTRL or RCV_TID_CTRL gives a context. */
static inline unsigned hfi1_array_entries(uint64_t range)
{
    return FIELD_EX64(range, RCV_ARRAY_RANGE, COUNT) * HFI1_RCV_ARRAY_GROUP;
}

static inline void hfi1_count32(uint64_t *counter, unsigned amount)
{
    *counter = (uint32_t)(*counter + amount);
}

/* chip.c */
bool hfi1_chip_realize(Hfi1State *s, Error **errp);
void hfi1_chip_unrealize(Hfi1State *s);
void hfi1_chip_reset(Hfi1State *s, Hfi1ResetCause cause);
void hfi1_chip_service(DeviceState *device);
/* Ends each call into the card. It may be reset or gone afterwards. */
void hfi1_chip_finish(Hfi1State *s);

/* faults.c */
extern const HfiFaultClass hfi1_fault_class;
void hfi1_error_raise(const CsrAccess *access);

/* inspect.c */
void hfi1_inspect(HfiCard *card, QDict *sections, QDict *link);

/* vmstate.c */
extern const VMStateDescription vmstate_hfi1;

/* pcie.c */
bool hfi1_pcie_realize(Hfi1State *s, Error **errp);
void hfi1_pcie_unrealize(Hfi1State *s);
Hfi1ResetCause hfi1_pcie_reset(Hfi1State *s);

/* cce.c */
extern const CsrBlock hfi1_cce_csrs;
uint8_t hfi1_revision(const Hfi1State *s);
void hfi1_freeze(Hfi1State *s);

static inline bool hfi1_is_frozen(const Hfi1State *s)
{
    return s->cce.status & R_CCE_STATUS_FROZE_MASK;
}

/* interrupts.c */
extern const CsrBlock hfi1_interrupt_csrs;
void hfi1_interrupt(Hfi1State *s, unsigned source);
void hfi1_interrupts_send(Hfi1State *s);
void hfi1_error(Hfi1State *s, Hfi1Errors *errors, unsigned source,
                uint64_t bits);
void hfi1_error_mask_write(const CsrAccess *access);

/* asic.c, rsa.c, eprom.c */
extern const CsrBlock hfi1_asic_csrs, hfi1_misc_csrs, hfi1_eprom_csrs;
void hfi1_set_temperature(Hfi1State *s, unsigned celsius);

/* qsfp.c */
extern const CsrBlock hfi1_qsfp_csrs;
extern const VMStateDescription vmstate_hfi1_qsfp;
void hfi1_qsfp_realize(Hfi1State *s);
void hfi1_qsfp_unrealize(Hfi1State *s);
void hfi1_qsfp_reset(Hfi1State *s);
void hfi1_qsfp_update(Hfi1State *s);

/* dc.c */
extern const CsrBlock hfi1_dc_csrs;
void hfi1_dc_reset(Hfi1State *s);
void hfi1_dc_set_logical_state(Hfi1State *s, Hfi1LogicalState state);
void hfi1_dc_receive_error(Hfi1State *s, const PacketHeader *header,
                           Hfi1PortRcvError error);

static inline Hfi1LogicalState hfi1_logical_state(const Hfi1State *s)
{
    return FIELD_EX64(s->dc.port_config, DCC_CFG_PORT_CONFIG, LINK_STATE);
}

/* dc8051.c */
extern const CsrBlock hfi1_8051_csrs;
void hfi1_8051_reset(Hfi1State *s);
bool hfi1_8051_is_running(const Hfi1State *s);
uint32_t hfi1_8051_field(const Hfi1State *s, Hfi1LinkField field);
void hfi1_8051_set_field(Hfi1State *s, Hfi1LinkField field, uint32_t value);
void hfi1_8051_post(Hfi1State *s, uint64_t message);
/* Takes back messages that the host has not seen; true if there were any. */
bool hfi1_8051_withdraw(Hfi1State *s, uint64_t messages);

/* link.c */
typedef enum Hfi1HostWork {
    HFI1_HOST_STARTING_SDMA = 1 << 0,
    HFI1_HOST_STARTING_POLL = 1 << 1,
    HFI1_HOST_RECOVERING = 1 << 2,
} Hfi1HostWork;

extern const CsrBlock hfi1_link_csrs;
void hfi1_link_realize(Hfi1State *s);
void hfi1_link_unrealize(Hfi1State *s);
void hfi1_link_stop(Hfi1State *s);
bool hfi1_link_request(Hfi1State *s, unsigned state, uint8_t reason);
void hfi1_link_host_finished(Hfi1State *s, Hfi1HostWork work);
void hfi1_link_downgrade(Hfi1State *s, unsigned lanes);
void hfi1_link_service(Hfi1State *s);
void hfi1_link_send_idle(Hfi1State *s, uint64_t message);
void hfi1_link_receive_idle(Hfi1State *s);
uint64_t hfi1_link_read_idle(Hfi1State *s);

/* egress.c */
typedef enum Hfi1EgressResult {
    HFI1_EGRESS_GONE,       /* sent, or dropped because of the link's state */
    HFI1_EGRESS_STALLED,    /* offer it again when asked to resume */
    HFI1_EGRESS_DISALLOWED,
} Hfi1EgressResult;

typedef struct Hfi1Sender {
    const char *kind;
    unsigned index;
    const Hfi1Checks *checks;
} Hfi1Sender;

extern const CsrBlock hfi1_egress_csrs;
/* @buffer starts with the PBC, which gives its length. */
Hfi1EgressResult hfi1_egress(Hfi1State *s, const Hfi1Sender *sender,
                             const uint8_t *buffer);
/* Returns whether the senders that stalled may try again. */
bool hfi1_egress_resume(Hfi1State *s);
bool hfi1_egress_has_credit_limit(const Hfi1State *s, unsigned vl);

/* egress-checks.c: returns the CHECK bits that the packet fails. */
uint64_t hfi1_egress_check(const Hfi1State *s, const Hfi1Checks *checks,
                           uint64_t pbc, const PacketHeader *header);
const char *hfi1_egress_check_name(uint64_t failed);

/* pio.c */
extern const CsrBlock hfi1_pio_csrs, hfi1_send_context_csrs;
bool hfi1_pio_realize(Hfi1State *s, Error **errp);
void hfi1_pio_unrealize(Hfi1State *s);
void hfi1_pio_reset(Hfi1State *s);
void hfi1_pio_resume(Hfi1State *s);
void hfi1_pio_halt(Hfi1State *s, unsigned context, uint64_t error);
/* Sends what was finished without a trap. Returns whether it had to look. */
bool hfi1_pio_look(Hfi1State *s);
/* Takes the context's words from its window's RAM, and sends nothing. */
void hfi1_pio_collect(Hfi1State *s, unsigned context);

/* sdma.c */
extern const CsrBlock hfi1_sdma_csrs, hfi1_sdma_engine_csrs;
void hfi1_sdma_reset(Hfi1State *s);
void hfi1_sdma_unfreeze(Hfi1State *s);
void hfi1_sdma_resume(Hfi1State *s);
void hfi1_sdma_halt(Hfi1State *s, unsigned engine, uint64_t error);
void hfi1_sdma_report_idle(DeviceState *device, unsigned engine);

/* sdma-fetch.c */
typedef struct Hfi1SdmaPacket {
    uint32_t head;          /* of the ring, after the packet */
    uint8_t generation;
    unsigned descriptors;
    uint64_t requests;      /* the descriptors' second words, or-ed together */
    bool generated_header;
    uint64_t error;
    const char *cause;      /* of the error */
} Hfi1SdmaPacket;

/*
 * Gathers the packet at the ring's head into s->assembly. Returns false on
 * an error, and if the packet's last descriptor is yet to come.
 */
bool hfi1_sdma_fetch(Hfi1State *s, Hfi1SdmaEngine *engine,
                     Hfi1SdmaPacket *packet);

/* A packet on its way to a receive context */
typedef struct Hfi1Arrival {
    RingPacket packet;
    PacketHeader header;
    Hfi1ReceiveType type;
    unsigned context;
    unsigned header_bytes;  /* for the header queue; the rest is payload */
    unsigned rsm_rule;      /* that chose the context, or HFI1_RSM_RULES */
    bool is_kdeth;
    uint64_t kdeth;
    uint64_t rhf;           /* the flags known so far */
} Hfi1Arrival;

/* The RHF, but for the packet's place in a queue. */
static inline uint64_t hfi1_arrival_rhf(const Hfi1Arrival *arrival)
{
    uint64_t rhf = FIELD_DP64(arrival->rhf, RHF, TYPE, arrival->type);

    return FIELD_DP64(rhf, RHF, PACKET_DWS,
                      arrival->header.wire_length / sizeof(uint32_t));
}

/* rx.c */
extern const CsrBlock hfi1_rx_csrs;
void hfi1_rx_reset(Hfi1State *s);
void hfi1_rx_service(Hfi1State *s);
void hfi1_rx_poll(DeviceState *device);
void hfi1_rx_retry(Hfi1State *s);
void hfi1_rx_drop(Hfi1State *s, const char *reason);

/* rx-route.c: returns why the packet is dropped, or NULL. */
const char *hfi1_rx_route(const Hfi1Rx *rx, Hfi1Arrival *arrival);

/* rx-context.c */
extern const CsrBlock hfi1_rcv_context_csrs, hfi1_rcv_user_csrs;
/* Returns false if the packet must wait for room. */
bool hfi1_context_receive(Hfi1State *s, Hfi1Arrival *arrival);

/* rcvarray.c */
extern const MemoryRegionOps hfi1_rcv_array_ops;
/* Both add to the RHF. This one returns false if the ring is full. */
bool hfi1_eager_store(Hfi1State *s, Hfi1Arrival *arrival);
void hfi1_expected_store(Hfi1State *s, Hfi1Arrival *arrival);
bool hfi1_expected_fits(const Hfi1State *s, const Hfi1Arrival *arrival);

/* tid-flow.c */
typedef struct Hfi1FlowVerdict {
    bool keep_header;
    bool keep_payload;
    unsigned error;         /* for the RHF */
    uint64_t *flow;         /* or NULL, if no entry is to change */
    uint64_t new_flow;
} Hfi1FlowVerdict;

/* Changes nothing, since the packet may yet be held or dropped. */
Hfi1FlowVerdict hfi1_flow_judge(Hfi1State *s, const Hfi1Arrival *arrival);
void hfi1_flow_apply(Hfi1State *s, const Hfi1FlowVerdict *verdict,
                     Hfi1Arrival *arrival);

/* counters.c */
extern const CsrBlock hfi1_counter_csrs, hfi1_port_counter_csrs;
void hfi1_count_sent(Hfi1State *s, const PacketHeader *header, unsigned lane,
                     bool marked);
void hfi1_count_received(Hfi1State *s, const PacketHeader *header,
                         bool bad_icrc);
/* Counts the time since the last call against each lane that is stalled. */
void hfi1_count_wait(Hfi1State *s);

#endif
