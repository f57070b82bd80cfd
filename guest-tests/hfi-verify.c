/*
 * Move messages of awkward sizes and alignments, and compare every byte
 *
 * A source and a sink run at once, each one's standard output joined to the
 * other's standard input, so that nothing but the messages crosses the link.
 * Both derive the same messages from the same random numbers: each is a slice
 * of a pool of random bytes. The sink also checks the gaps between them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define MIB             (1024 * 1024)
#define MAX_SIZE        (8 * MIB)
#define BUFFER_SIZE     (MAX_SIZE + MIB)
#define BATCH           256
#define MAX_GAP         67
#define GUARD_BYTE      0xa5
#define GRH_SIZE        40
#define PORT            1
#define PAGE            4096
#define QKEY            0x11111111
#define READS_IN_FLIGHT 16
#define PATIENCE_S      100

/* What a port with no 16-bit LID goes by: its IPv4 address or extended LID */
#define ROUTING_GID     1

/* As powers of two times 4 us: 17 s, and hours */
#define TIMEOUT_LOSSLESS    22
#define MAX_TIMEOUT         31
#define MAX_RETRIES         7

typedef struct Operation {
    const char *name;
    enum ibv_qp_type type;
    enum ibv_wr_opcode opcode;
} Operation;

static const Operation operations[] = {
    { "rc-send", IBV_QPT_RC, IBV_WR_SEND },
    { "rc-write", IBV_QPT_RC, IBV_WR_RDMA_WRITE },
    { "rc-read", IBV_QPT_RC, IBV_WR_RDMA_READ },
    { "uc-send", IBV_QPT_UC, IBV_WR_SEND },
    /* With no acknowledgements, only immediate data says that it arrived. */
    { "uc-write", IBV_QPT_UC, IBV_WR_RDMA_WRITE_WITH_IMM },
    { "ud-send", IBV_QPT_UD, IBV_WR_SEND },
    { }
};

typedef struct Address {
    union ibv_gid gid;
    uint64_t buffer;
    uint32_t rkey;
    uint32_t qpn;
    uint16_t lid;
} Address;

typedef struct Endpoint {
    const Operation *op;
    bool is_sink;
    uint16_t pkey_index;
    uint8_t retry_timeout;  /* 0 unless the link may drop packets */
    struct ibv_port_attr port;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_ah *ah;
    struct ibv_mr *mr;      /* of the sink's arena, or of the source's pool */
    uint8_t *pool;
    uint8_t *arena;         /* starts with room for a datagram's GRH */
    Address peer;
} Endpoint;

typedef struct Message {
    uint32_t size;
    uint32_t from;          /* offset in the pool */
    uint32_t to;            /* offset in the arena */
    uint32_t split;         /* size of the first of two pieces, or 0 */
} Message;

static void *need(void *result, const char *what)
{
    if (!result) {
        err(EXIT_FAILURE, "%s", what);
    }
    return result;
}

static void check(int error, const char *what)
{
    if (error) {
        errx(EXIT_FAILURE, "%s: %s", what, strerror(error));
    }
}

/* Marsaglia's xorshift: cheap for an emulated CPU */
static uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

static uint32_t random_below(uint32_t limit)
{
    static uint64_t state = 0x9e3779b97f4a7c15;

    return (next_random(&state) >> 32) % limit;
}

/* All magnitudes are as likely; half the sizes are next to a power of two. */
static uint32_t awkward_size(uint32_t max_size)
{
    for (;;) {
        uint32_t power = 1u << random_below(__builtin_ctz(MAX_SIZE) + 1);
        uint32_t size = random_below(2) ? power + random_below(power)
                                        : power + random_below(9) - 4;

        if (size <= max_size) {
            return size;
        }
    }
}

/* Plan as many of the wanted messages as fit the arena; return how many. */
static int plan_batch(Message *batch, int wanted, uint32_t max_size,
                      bool whole_pages)
{
    uint32_t end = GRH_SIZE;
    int count = 0;

    while (count < wanted && end + max_size + 3 * PAGE <= BUFFER_SIZE) {
        Message *msg = &batch[count++];

        msg->size = awkward_size(max_size);
        msg->from = random_below(BUFFER_SIZE - msg->size);
        msg->to = end + 1 + random_below(MAX_GAP);
        msg->split = msg->size && random_below(2) ? random_below(msg->size) : 0;
        if (whole_pages) {
            msg->size = roundup(msg->size, PAGE);
            msg->from -= msg->from % PAGE;
            msg->to = roundup(msg->to, PAGE);
            msg->split = 0;
        }
        end = msg->to + msg->size;
    }
    return count;
}

static void exchange(const void *ours, void *theirs, size_t size)
{
    if (fwrite(ours, size, 1, stdout) != 1 || fflush(stdout) ||
        fread(theirs, size, 1, stdin) != 1) {
        errx(EXIT_FAILURE, "the other end has gone");
    }
}

static void barrier(void)
{
    char token = 0;

    exchange(&token, &token, sizeof(token));
}

static struct ibv_context *open_device(const char *name)
{
    struct ibv_device **devices = need(ibv_get_device_list(NULL), "devices");

    for (; *devices; devices++) {
        if (!name || !strcmp(name, ibv_get_device_name(*devices))) {
            return need(ibv_open_device(*devices), "open the device");
        }
    }
    errx(EXIT_FAILURE, "no such RDMA device");
}

static void create_endpoint(Endpoint *ep, const char *device, uint64_t seed)
{
    struct ibv_context *context = open_device(device);
    struct ibv_pd *pd = need(ibv_alloc_pd(context), "allocate a PD");
    uint64_t *pool = need(aligned_alloc(PAGE, BUFFER_SIZE), "allocate");
    struct ibv_qp_init_attr attr = {
        .qp_type = ep->op->type,
        .cap = { .max_send_wr = BATCH, .max_send_sge = 2,
                 .max_recv_wr = BATCH, .max_recv_sge = 2 },
        .sq_sig_all = true,
    };

    for (size_t i = 0; i < BUFFER_SIZE / sizeof(*pool); i++) {
        pool[i] = next_random(&seed);
    }
    ep->pool = (uint8_t *)pool;
    ep->arena = need(aligned_alloc(PAGE, BUFFER_SIZE), "allocate");
    ep->mr = need(ibv_reg_mr(pd, ep->is_sink ? ep->arena : ep->pool,
                             BUFFER_SIZE,
                             IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                             IBV_ACCESS_REMOTE_READ), "register memory");
    ep->cq = need(ibv_create_cq(context, BATCH, NULL, NULL, 0), "create a CQ");
    attr.send_cq = attr.recv_cq = ep->cq;
    ep->qp = need(ibv_create_qp(pd, &attr), "create a QP");
    check(ibv_query_port(context, PORT, &ep->port), "query the port");
}

static struct ibv_ah_attr find_peer(Endpoint *ep)
{
    uint8_t gid_index = ep->port.lid ? 0 : ROUTING_GID;
    Address self = {
        .buffer = (uintptr_t)ep->mr->addr,
        .rkey = ep->mr->rkey,
        .qpn = ep->qp->qp_num,
        .lid = ep->port.lid,
    };

    if (ibv_query_gid(ep->qp->context, PORT, gid_index, &self.gid)) {
        err(EXIT_FAILURE, "query the GID");
    }
    exchange(&self, &ep->peer, sizeof(self));
    return (struct ibv_ah_attr) {
        .dlid = ep->peer.lid,
        .port_num = PORT,
        .is_global = !ep->peer.lid,
        .grh = { .dgid = ep->peer.gid, .sgid_index = gid_index,
                 .hop_limit = 1 },
    };
}

static void connect_endpoint(Endpoint *ep)
{
    struct ibv_ah_attr path = find_peer(ep);
    struct ibv_qp_attr attr = {
        .port_num = PORT,
        .qkey = QKEY,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
        .ah_attr = path,
        .pkey_index = ep->pkey_index,
        .path_mtu = ep->port.active_mtu,
        .dest_qp_num = ep->peer.qpn,
        .max_dest_rd_atomic = READS_IN_FLIGHT,
        .max_rd_atomic = READS_IN_FLIGHT,
        /* Unless it is expected, a lost packet must not go unnoticed. */
        .timeout = ep->retry_timeout ?: TIMEOUT_LOSSLESS,
        .retry_cnt = ep->retry_timeout ? MAX_RETRIES : 0,
    };
    int init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
    int ready_to_receive = IBV_QP_STATE;
    int ready_to_send = IBV_QP_STATE | IBV_QP_SQ_PSN;

    if (ep->op->type == IBV_QPT_UD) {
        init |= IBV_QP_QKEY;
        ep->ah = need(ibv_create_ah(ep->qp->pd, &path), "create an AH");
    } else {
        init |= IBV_QP_ACCESS_FLAGS;
        ready_to_receive |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                            IBV_QP_RQ_PSN;
    }
    if (ep->op->type == IBV_QPT_RC) {
        ready_to_receive |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        ready_to_send |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                         IBV_QP_MAX_QP_RD_ATOMIC;
    }
    attr.qp_state = IBV_QPS_INIT;
    check(ibv_modify_qp(ep->qp, &attr, init), "QP to Init");
    attr.qp_state = IBV_QPS_RTR;
    check(ibv_modify_qp(ep->qp, &attr, ready_to_receive), "QP to RTR");
    attr.qp_state = IBV_QPS_RTS;
    check(ibv_modify_qp(ep->qp, &attr, ready_to_send), "QP to RTS");
}

/* Append a piece of our registered memory to a list, unless it is empty. */
static void add_piece(const Endpoint *ep, struct ibv_sge *list, int *count,
                      uint32_t offset, uint32_t size)
{
    if (size) {
        list[(*count)++] = (struct ibv_sge) {
            .addr = (uintptr_t)ep->mr->addr + offset,
            .length = size,
            .lkey = ep->mr->lkey,
        };
    }
}

static uint32_t grh_size(const Endpoint *ep)
{
    return ep->op->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static void post_receive(const Endpoint *ep, const Message *msg)
{
    struct ibv_sge pieces[2];
    struct ibv_recv_wr wr = { .sg_list = pieces }, *bad;

    add_piece(ep, pieces, &wr.num_sge, 0, grh_size(ep));
    add_piece(ep, pieces, &wr.num_sge, msg->to, msg->size);
    check(ibv_post_recv(ep->qp, &wr, &bad), "post a receive");
}

static void post_transfer(const Endpoint *ep, const Message *msg)
{
    uint32_t local = ep->is_sink ? msg->to : msg->from;
    uint32_t remote = ep->is_sink ? msg->from : msg->to;
    struct ibv_sge pieces[2];
    struct ibv_send_wr wr = { .opcode = ep->op->opcode, .sg_list = pieces };
    struct ibv_send_wr *bad;

    add_piece(ep, pieces, &wr.num_sge, local, msg->split);
    add_piece(ep, pieces, &wr.num_sge, local + msg->split,
              msg->size - msg->split);
    if (ep->op->type == IBV_QPT_UD) {
        wr.wr.ud.ah = ep->ah;
        wr.wr.ud.remote_qpn = ep->peer.qpn;
        wr.wr.ud.remote_qkey = QKEY;
    } else {
        wr.wr.rdma.remote_addr = ep->peer.buffer + remote;
        wr.wr.rdma.rkey = ep->peer.rkey;
    }
    check(ibv_post_send(ep->qp, &wr, &bad), "post a transfer");
}

static void await_completion(const Endpoint *ep, const Message *msg)
{
    time_t start = 0;
    struct ibv_wc wc;

    /* Sleep, since on one vCPU polling would starve the driver. */
    while (ibv_poll_cq(ep->cq, 1, &wc) != 1) {
        start = start ?: time(NULL);
        if (time(NULL) - start > PATIENCE_S) {
            errx(EXIT_FAILURE, "a message of %u bytes never completed",
                 msg->size);
        }
        usleep(1000);
    }
    if (wc.status != IBV_WC_SUCCESS) {
        errx(EXIT_FAILURE, "a message of %u bytes failed: %s", msg->size,
             ibv_wc_status_str(wc.status));
    }
    if ((wc.opcode & IBV_WC_RECV) && wc.byte_len != grh_size(ep) + msg->size) {
        errx(EXIT_FAILURE, "a message of %u bytes arrived as %u", msg->size,
             wc.byte_len - grh_size(ep));
    }
}

static void check_gap(const Endpoint *ep, uint32_t start, uint32_t end)
{
    for (uint32_t at = start; at < end; at++) {
        if (ep->arena[at] != GUARD_BYTE) {
            errx(EXIT_FAILURE, "stray byte 0x%02x at offset %u", ep->arena[at],
                 at);
        }
    }
}

static void check_message(const Endpoint *ep, const Message *msg)
{
    const uint8_t *got = ep->arena + msg->to, *sent = ep->pool + msg->from;
    uint32_t at = 0;

    if (memcmp(got, sent, msg->size)) {
        while (got[at] == sent[at]) {
            at++;
        }
        errx(EXIT_FAILURE, "wrong byte %u of %u: 0x%02x, not 0x%02x (source "
             "offset %u, split %u)", at, msg->size, got[at], sent[at],
             msg->from, msg->split);
    }
}

static void run_batch(const Endpoint *ep, const Message *batch, int count)
{
    enum ibv_wr_opcode opcode = ep->op->opcode;
    bool initiates = ep->is_sink == (opcode == IBV_WR_RDMA_READ);
    bool receives = ep->is_sink && (opcode == IBV_WR_SEND ||
                                    opcode == IBV_WR_RDMA_WRITE_WITH_IMM);
    const Message *end = batch + count, *msg;
    uint32_t checked = GRH_SIZE;

    if (ep->is_sink) {
        memset(ep->arena, GUARD_BYTE, end[-1].to + end[-1].size + MAX_GAP);
    }
    for (msg = batch; receives && msg < end; msg++) {
        post_receive(ep, msg);
    }
    barrier();
    for (msg = batch; initiates && msg < end; msg++) {
        post_transfer(ep, msg);
    }
    for (msg = batch; (initiates || receives) && msg < end; msg++) {
        await_completion(ep, msg);
    }
    barrier();
    if (ep->is_sink) {
        for (msg = batch; msg < end; msg++) {
            check_gap(ep, checked, msg->to);
            check_message(ep, msg);
            checked = msg->to + msg->size;
        }
        check_gap(ep, checked, checked + MAX_GAP);
    }
}

static _Noreturn void usage(void)
{
    errx(2, "usage: [OPTION...] source|sink OPERATION COUNT MAX_SIZE\n"
         "OPERATION: rc-send rc-write rc-read uc-send uc-write ud-send\n"
         "  -d DEVICE  the RDMA device, if not the first\n"
         "  -k N       use entry N of the P_Key table\n"
         "  -l N       the link is lossy: RC retries after 4 us << N\n"
         "  -p         move whole pages, as TID RDMA needs\n"
         "  -s SEED    of the data");
}

static const Operation *find_operation(const char *name)
{
    for (const Operation *op = operations; op->name; op++) {
        if (!strcmp(name, op->name)) {
            return op;
        }
    }
    usage();
}

static uint32_t parse_number(const char *text, uint32_t max)
{
    uint64_t number;
    char extra;

    if (sscanf(text, "%" SCNu64 "%c", &number, &extra) != 1 || number == 0 ||
        number > max) {
        usage();
    }
    return number;
}

int main(int argc, char **argv)
{
    Endpoint ep = { };
    const char *device = NULL;
    uint32_t seed = 1, count, max_size;
    uint64_t bytes = 0, packets = 0;
    bool whole_pages = false;
    int option;

    while ((option = getopt(argc, argv, "d:k:l:ps:")) != -1) {
        if (option == 'd') {
            device = optarg;
        } else if (option == 'k') {
            ep.pkey_index = parse_number(optarg, UINT16_MAX);
        } else if (option == 'l') {
            ep.retry_timeout = parse_number(optarg, MAX_TIMEOUT);
        } else if (option == 'p') {
            whole_pages = true;
        } else if (option == 's') {
            seed = parse_number(optarg, UINT32_MAX);
        } else {
            usage();
        }
    }
    if (argc - optind != 4) {
        usage();
    }
    argv += optind;
    ep.is_sink = !strcmp(argv[0], "sink");
    if (!ep.is_sink && strcmp(argv[0], "source")) {
        usage();
    }
    ep.op = find_operation(argv[1]);
    count = parse_number(argv[2], UINT32_MAX);
    max_size = parse_number(argv[3], MAX_SIZE);

    create_endpoint(&ep, device, seed);
    connect_endpoint(&ep);
    for (uint32_t left = count; left;) {
        uint32_t mtu = 128u << ep.port.active_mtu;
        Message batch[BATCH];
        int planned = plan_batch(batch, MIN(left, BATCH), max_size,
                                 whole_pages);

        run_batch(&ep, batch, planned);
        for (int i = 0; i < planned; i++) {
            bytes += batch[i].size;
            packets += MAX(1, howmany(batch[i].size, mtu));
        }
        left -= planned;
    }
    if (ep.is_sink) {
        fprintf(stderr, "verified %u messages, %" PRIu64 " packets, %" PRIu64
                " bytes\n", count, packets, bytes);
    }
    return EXIT_SUCCESS;
}
