# Runs in a guest, and uses ib_qib's diagnostic devices: "send VL" or "reset".
#
# SPDX-License-Identifier: GPL-2.0-or-later

import ctypes
import os
import struct
import sys
from pathlib import Path

SCRATCH, REQUEST_VERSION, PORT = 0x48, 3, 1

chip = os.open("/dev/ipath_diag0", os.O_RDWR)
# The driver wants the revision read and written before anything else.
revision = os.pread(chip, 8, 0)
os.pwrite(chip, revision, 0)
os.pwrite(chip, b"8 bytes.", SCRATCH)
assert os.pread(chip, 4, SCRATCH + 4) == b"tes."
print(f"revision {int.from_bytes(revision, 'little'):#x}")

if sys.argv[1] == "reset":
    Path("/sys/class/infiniband/qib0/chip_reset").write_text("reset")
else:
    # An LRH for 7 dwords, and a BTH and a dword that are all zero
    packet = ctypes.create_string_buffer(
        struct.pack(">4H16x", int(sys.argv[2]) << 12 | 2, 1, 7, 2), 24)
    os.write(os.open("/dev/ipath_diagpkt", os.O_WRONLY),
             struct.pack("<4H2Q", REQUEST_VERSION, 0, PORT, len(packet),
                         ctypes.addressof(packet), 0))
