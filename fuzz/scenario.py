# Fuzzes the reader of reproductions, with libFuzzer guided by Python's lines.
# The first argument is the library that holds libFuzzer.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import ctypes
import os
import sys
import traceback

from hfi_lab.report import LabError
from hfi_lab.scenario import read_scenario

FUZZER = ctypes.CDLL(sys.argv[1])
COUNTERS = (ctypes.c_uint8 * 65536).in_dll(FUZZER, "line_counters")
FILE = os.memfd_create("scenario")
last_line = 0


def trace(frame, event, argument):
    global last_line
    line = hash((frame.f_code.co_firstlineno, frame.f_lineno))
    edge = (line ^ last_line >> 1) % len(COUNTERS)
    COUNTERS[edge] = min(COUNTERS[edge] + 1, 255)
    last_line = line
    return trace if "hfi_lab" in frame.f_code.co_filename else None


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t)
def test_one_input(data, length):
    os.ftruncate(FILE, 0)
    os.pwrite(FILE, ctypes.string_at(data, length), 0)
    sys.settrace(trace)
    try:
        read_scenario(f"/proc/self/fd/{FILE}")
    except LabError:
        pass    # the one way to refuse a file
    except Exception:
        traceback.print_exc(file=sys.stdout)
        sys.stdout.flush()
        os.abort()
    finally:
        sys.settrace(None)
    return 0


words = (ctypes.c_char_p * len(sys.argv))(*map(os.fsencode, sys.argv[1:]))
FUZZER.LLVMFuzzerRunDriver(ctypes.byref(ctypes.c_int(len(sys.argv) - 1)),
                           ctypes.byref(ctypes.pointer(words)), test_one_input)
