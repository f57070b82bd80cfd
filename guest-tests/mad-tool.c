/*
 * The management requests that infiniband-diags has no command for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/mad.h>

enum {
    PORT = 1,
    SAMPLES_RESULT_EXTENDED = 0x1e,
    SAMPLE_US = 500000,
    POLL_US = 50000,
    SAMPLE_DONE = 0,
    SAMPLED_COUNTERS = 4,   /* data and packets, each way */
    EVERY_COUNTER = 0xffff,
};

static struct ibmad_port *port;
static ib_portid_t peer;

static unsigned number(const char *text)
{
    int value;

    if (sscanf(text, "%i", &value) != 1) {
        errx(EXIT_FAILURE, "%s is not a number", text);
    }
    return value;
}

/* Reads a subnet attribute, changes bytes as OFFSET=VALUE says, and sets it. */
static void set_attribute(unsigned attribute, char **changes)
{
    uint8_t data[IB_SMP_DATA_SIZE] = {};

    if (!smp_query_via(data, &peer, attribute, 0, 0, port)) {
        errx(EXIT_FAILURE, "the Get failed");
    }
    for (; *changes; changes++) {
        char *equals = strchr(*changes, '=');
        size_t offset = number(*changes);

        if (offset >= sizeof(data) || !equals) {
            errx(EXIT_FAILURE, "%s is not OFFSET=VALUE", *changes);
        }
        data[offset] = number(equals + 1);
    }
    if (!smp_set_via(data, &peer, attribute, 0, 0, port)) {
        errx(EXIT_FAILURE, "the Set failed");
    }
}

static void query(unsigned attribute, uint8_t data[IB_PC_DATA_SZ])
{
    memset(data, 0, IB_PC_DATA_SZ);
    if (!pma_query_via(data, &peer, PORT, 0, attribute, port)) {
        errx(EXIT_FAILURE, "no answer for attribute 0x%x", attribute);
    }
}

/* Linux has 4 bytes of @padding before the OptionMask; the standard, none. */
static void start_sample(unsigned tag, unsigned padding)
{
    uint8_t data[IB_PC_DATA_SZ] = {};
    ib_rpc_t rpc = {
        .mgtclass = IB_PERFORMANCE_CLASS, .method = IB_MAD_METHOD_SET,
        .attr.id = IB_GSI_PORT_SAMPLES_CONTROL, .dataoffs = IB_PC_DATA_OFFS,
        .datasz = IB_PC_DATA_SZ,
    };

    mad_set_field(data, 0, IB_PSC_PORT_SELECT_F, PORT);
    mad_set_field(data, padding, IB_PSC_SAMPLE_START_F, POLL_US);
    mad_set_field(data, padding, IB_PSC_SAMPLE_INTVL_F, SAMPLE_US);
    mad_set_field(data, padding, IB_PSC_TAG_F, tag);
    for (unsigned i = 0; i < SAMPLED_COUNTERS; i++) {
        mad_set_field(data, padding, IB_PSC_COUNTER_SEL0_F + i, i + 1);
    }
    if (!mad_rpc(port, &rpc, &peer, data, data)) {
        errx(EXIT_FAILURE, "the Set failed");
    }
    printf("started: tag %u status %u\n",
           mad_get_field(data, padding, IB_PSC_TAG_F),
           mad_get_field(data, 0, IB_PSC_SAMPLE_STATUS_F));
}

static uint64_t big_endian(const uint8_t *bytes, size_t length)
{
    uint64_t value = 0;

    while (length--) {
        value = value << 8 | *bytes++;
    }
    return value;
}

/* A result is a tag and a status, and from @width bytes on, the counts. */
static void await_result(const char *name, unsigned attribute, size_t width)
{
    uint8_t data[IB_PC_DATA_SZ];

    do {
        usleep(POLL_US);
        query(attribute, data);
    } while (big_endian(data + 2, 2) != SAMPLE_DONE);
    printf("%s: tag %" PRIu64 " counts", name, big_endian(data, 2));
    for (unsigned i = 1; i <= SAMPLED_COUNTERS; i++) {
        printf(" %" PRIu64, big_endian(data + i * width, width));
    }
    printf("\n");
}

static void sample(unsigned tag, unsigned padding)
{
    uint8_t data[IB_MAD_SIZE] = {};

    if (!performance_reset_via(data, &peer, PORT, EVERY_COUNTER, 0,
                               IB_GSI_PORT_COUNTERS, port)) {
        errx(EXIT_FAILURE, "the reset failed");
    }
    start_sample(tag, padding);
    await_result("result", IB_GSI_PORT_SAMPLES_RESULT, sizeof(uint32_t));
    await_result("extended", SAMPLES_RESULT_EXTENDED, sizeof(uint64_t));
    query(IB_GSI_PORT_COUNTERS, data);
    printf("meanwhile: packets %u\n", mad_get_field(data, 0, IB_PC_RCV_PKTS_F));
}

int main(int argc, char **argv)
{
    int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS };

    port = mad_rpc_open_port(NULL, 0, classes, sizeof(classes) / sizeof(int));
    if (!port) {
        errx(EXIT_FAILURE, "cannot open the port");
    }
    if (argc >= 4 && !strcmp(argv[1], "set")) {
        str2drpath(&peer.drpath, argv[2], 0, 0);
        set_attribute(number(argv[3]), argv + 4);
    } else if (argc == 5 && !strcmp(argv[1], "sample")) {
        ib_portid_set(&peer, number(argv[2]), 1, IB_DEFAULT_QP1_QKEY);
        sample(number(argv[3]), number(argv[4]));
    } else {
        errx(EXIT_FAILURE, "usage: set PATH ATTRIBUTE [OFFSET=VALUE...] | "
             "sample LID TAG PADDING");
    }
    return EXIT_SUCCESS;
}
