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

foreach folder : ['common', 'fabric', 'hfi1', 'qle7140', 'switch',
                  'any-card', 'any-port']
  subdir(folder)
endforeach

harness_library = static_library(
  'harness', harness_sources, pic: true, gnu_symbol_visibility: 'hidden',
  dependencies: [qtest_headers, switch_libraries, sanitizers])
harness = declare_dependency(
  link_with: [harness_library, libqtest],
  dependencies: [qtest_headers, qemu_util, switch_libraries, sanitizers])

# The manual's example is the one that is compiled.
assert(fs.read('../docs/qtest.md').contains(
         fs.read('hfi1/example-test.c').split(' */\n\n')[1]),
       'docs/qtest.md must quote qtest/hfi1/example-test.c')

foreach name, source : qtests
  test(name, executable(name + '-test', source, dependencies: harness),
       env: {'G_TEST_SRCDIR': meson.current_source_dir()},
       protocol: 'tap', depends: [qemu_hfi, hfi_switch], timeout: 240)
endforeach

executable('switch-bench', 'switch/bench.c', dependencies: harness,
           install: true, install_dir: home / 'qtest')
