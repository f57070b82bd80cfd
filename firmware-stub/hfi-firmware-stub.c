/*
 * Write the placeholder firmware files that the hfi1 driver asks for
 *
 * The driver checks a file's header and hands the rest to the chip. The model
 * executes none of it, so a valid header and a few bytes of payload will do.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <endian.h>
#include <errno.h>
#include <glib.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define MODULE_TYPE     6
#define HEADER_VERSION  0x00010000
#define VENDOR_INTEL    0x8086
#define RSA_DWORDS      64

/* The numbers are little-endian, and all sizes are in dwords. */
typedef struct FirmwareFile {
    uint32_t module_type;
    uint32_t header_size;
    uint32_t header_version;
    uint32_t module_id;
    uint32_t vendor;
    uint32_t date;
    uint32_t size;
    uint32_t key_size;
    uint32_t modulus_size;
    uint32_t exponent_size;
    uint32_t reserved[22];
    uint32_t modulus[RSA_DWORDS];
    uint32_t exponent;
    uint32_t signature[RSA_DWORDS];
    /* Montgomery constants, which neither size field counts */
    struct {
        uint32_t r2[RSA_DWORDS];
        uint32_t mu[2];
    } montgomery;
    char payload[32];
} FirmwareFile;

G_STATIC_ASSERT(offsetof(FirmwareFile, payload) == 908);

static const char *const file_names[] = {
    "hfi1_dc8051.fw", "hfi1_fabric.fw", "hfi1_pcie.fw", "hfi1_sbus.fw",
};

int main(int argc, char **argv)
{
    const FirmwareFile stub = {
        .module_type = htole32(MODULE_TYPE),
        .header_size = htole32(offsetof(FirmwareFile, montgomery) / 4),
        .header_version = htole32(HEADER_VERSION),
        .vendor = htole32(VENDOR_INTEL),
        .size = htole32((sizeof(stub) - sizeof(stub.montgomery)) / 4),
        .key_size = htole32(RSA_DWORDS),
        .modulus_size = htole32(RSA_DWORDS),
        .exponent_size = htole32(1),
        .payload = "qemu-hfi stub, not for hardware",
    };

    if (argc != 2 || argv[1][0] == '-') {
        g_printerr("usage: hfi-firmware-stub DIR\n"
                   "Writes placeholder hfi1 firmware files into DIR.\n");
        return 2;
    }
    if (g_mkdir_with_parents(argv[1], 0755) < 0) {
        g_printerr("hfi-firmware-stub: cannot create %s: %s\n", argv[1],
                   g_strerror(errno));
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(file_names); i++) {
        g_autofree char *path = g_build_filename(argv[1], file_names[i], NULL);
        g_autoptr(GError) err = NULL;

        if (!g_file_set_contents(path, (const char *)&stub, sizeof(stub),
                                 &err)) {
            g_printerr("hfi-firmware-stub: %s\n", err->message);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
