# The device models' sources, for the plugin and for a build in QEMU's tree.
#
# SPDX-License-Identifier: GPL-2.0-or-later

model_sources = fabric_sources + traffic_sources + files(
  'common/card-inspect.c',
  'common/card-work.c',
  'common/card.c',
  'common/csr-names.c',
  'common/csr.c',
  'common/dma.c',
  'common/fault-kinds.c',
  'common/fault-packets.c',
  'common/fault-parse.c',
  'common/fault-queues.c',
  'common/fault.c',
  'common/pacer.c',
  'common/port-chardev.c',
  'common/port-doorbell.c',
  'common/port-local.c',
  'common/port-vmstate.c',
  'common/port.c',
  'hfi1/asic.c',
  'hfi1/cce.c',
  'hfi1/chip.c',
  'hfi1/counters.c',
  'hfi1/dc.c',
  'hfi1/dc8051.c',
  'hfi1/device.c',
  'hfi1/egress-checks.c',
  'hfi1/egress.c',
  'hfi1/eprom.c',
  'hfi1/faults.c',
  'hfi1/inspect.c',
  'hfi1/interrupts.c',
  'hfi1/link.c',
  'hfi1/pcie.c',
  'hfi1/pio-window.c',
  'hfi1/pio.c',
  'hfi1/qsfp-module.c',
  'hfi1/qsfp.c',
  'hfi1/rcvarray.c',
  'hfi1/rsa.c',
  'hfi1/rx-context.c',
  'hfi1/rx-route.c',
  'hfi1/rx.c',
  'hfi1/sdma-fetch.c',
  'hfi1/sdma.c',
  'hfi1/statistics.c',
  'hfi1/tid-flow.c',
  'hfi1/vmstate.c',
  'qle7140/board.c',
  'qle7140/chip.c',
  'qle7140/counters.c',
  'qle7140/device.c',
  'qle7140/eeprom.c',
  'qle7140/egress.c',
  'qle7140/faults.c',
  'qle7140/inspect.c',
  'qle7140/interrupts.c',
  'qle7140/link.c',
  'qle7140/pio.c',
  'qle7140/rx-context.c',
  'qle7140/rx.c',
  'qle7140/vmstate.c',
)

foreach card, headers : {
  'hfi1': ['regs-control.h', 'regs-link.h', 'regs-receive.h', 'regs-send.h'],
  'qle7140': ['regs.h'],
}
  paths = []
  foreach header : headers
    paths += '../include/hw' / card / header
  endforeach
  model_sources += custom_target(
    input: paths, output: card + '-fields.c.inc',
    command: [python, files('../scripts/register-fields.py'), '@OUTPUT@',
              '@INPUT@'])
endforeach
