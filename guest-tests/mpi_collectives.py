# Runs in the guests: check some collectives' results, at sizes that take
# PSM2's PIO, SDMA and expected-receive paths.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import array
import random

from mpi4py import MPI

world = MPI.COMM_WORLD
ranks = range(world.size)


def message(source, target, size):
    return random.Random(source * world.size + target).randbytes(size)


for size in (4, 3000, 40000, 1000000):
    received = bytearray(size * world.size)
    world.Alltoall(b"".join(message(world.rank, to, size) for to in ranks),
                   received)
    assert received == b"".join(message(by, world.rank, size) for by in ranks)

    shared = bytearray(message(world.rank, 0, size))
    world.Bcast(shared, root=world.size - 1)
    assert shared == message(world.size - 1, 0, size)

    sums = array.array("i", [world.rank]) * (size // 4)
    world.Allreduce(MPI.IN_PLACE, sums)
    assert sums == array.array("i", [sum(ranks)]) * (size // 4)

nodes = world.gather(MPI.Get_processor_name())
if world.rank == 0:
    print("correct on", *nodes)
