# The library that carries the models into a stock QEMU.
#
# SPDX-License-Identifier: GPL-2.0-or-later

subdir('trace')

# Debian's QEMU leaves the qtest accelerator out.
qtest_accelerator = static_library(
  'qtest-accelerator', qemu_source / 'accel/qtest/qtest.c',
  c_args: ['-DCOMPILING_PER_TARGET',
           '-DCONFIG_TARGET="x86_64-softmmu-config-target.h"',
           '-I' + qemu_source / 'target/i386',
           '-I' + qemu_source / 'linux-headers'],
  dependencies: qemu_headers, pic: true)

models = static_library(
  'models', model_sources, 'plugin.c', trace_sources,
  include_directories: project_headers,
  dependencies: [qemu_headers, dependency('zlib'), sanitizers], pic: true,
  gnu_symbol_visibility: 'hidden')
