# SPDX-License-Identifier: GPL-2.0-or-later

harness_sources = fabric_sources + files(
  'capture.c',
  'card.c',
  'file.c',
  'iommu.c',
  'machine.c',
  'migration.c',
  'packet.c',
  'peer.c',
  'process.c',
  'slot.c',
  'wait.c',
)
qtests = {}
