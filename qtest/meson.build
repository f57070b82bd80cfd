# Tests that need no guest; docs/qtest.md describes them.
#
# SPDX-License-Identifier: GPL-2.0-or-later

qtest_headers = declare_dependency(
  include_directories: [
    project_headers, include_directories('.'),
    include_directories(qemu_source / 'tests/qtest', is_system: true)],
  dependencies: qemu_headers)

libqtest = static_library('qtest', qemu_source / 'tests/qtest/libqtest.c',
                          qemu_source / 'tests/qtest/libqmp.c',
                          dependencies: qtest_headers)

harness = declare_dependency(
  link_with: [
    static_library(
      'harness', fabric_sources,
      'common/machine.c',
      'common/migration.c',
      'common/packet.c',
      'common/peer.c',
      'common/slot.c',
      'common/wait.c',
      'hfi1/driver-chip.c',
      'hfi1/driver-fixture.c',
      'hfi1/driver-link.c',
      'hfi1/driver-qsfp.c',
      'hfi1/driver-receive.c',
      'hfi1/driver-send.c',
      'qle7140/driver.c',
      'switch/rig.c',
      dependencies: [qtest_headers, switch_libraries]),
    libqtest],
  dependencies: [qtest_headers, qemu_util, switch_libraries])

qtests = [
  'fabric/cable',
  'fabric/link',
  'fabric/packet',
  'fabric/ring',
  'hfi1/bad-peer',
  'hfi1/cable',
  'hfi1/counters',
  'hfi1/diagnostics',
  'hfi1/egress',
  'hfi1/eprom',
  'hfi1/example',
  'hfi1/expected',
  'hfi1/fault-requests',
  'hfi1/faults',
  'hfi1/firmware',
  'hfi1/interrupts',
  'hfi1/link',
  'hfi1/migration',
  'hfi1/pcie',
  'hfi1/pio',
  'hfi1/pio-window',
  'hfi1/qsfp',
  'hfi1/receive',
  'hfi1/registers',
  'hfi1/routing',
  'hfi1/sdma',
  'hfi1/startup',
  'qle7140/chip',
  'qle7140/link',
  'qle7140/migration',
  'qle7140/pio',
  'qle7140/receive',
  'switch/bad-input',
  'switch/forwarding',
]

# The manual's example is the one that is compiled.
assert(fs.read('../docs/qtest.md').contains(
         fs.read('hfi1/example-test.c').split(' */\n\n')[1]),
       'docs/qtest.md must quote qtest/hfi1/example-test.c')

foreach path : qtests
  name = path.replace('/', '-')
  test(name, executable(name + '-test', path + '-test.c',
                        dependencies: harness),
       env: {'G_TEST_SRCDIR': meson.current_source_dir()},
       protocol: 'tap', depends: [plugin, hfi_switch], timeout: 120)
endforeach

executable('switch-bench', 'switch/bench.c', dependencies: harness)
