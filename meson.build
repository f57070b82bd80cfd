# SPDX-License-Identifier: GPL-2.0-or-later

project('qemu-hfi', 'c', license: 'GPL-2.0-or-later', meson_version: '>=1.5',
        default_options: ['buildtype=debugoptimized', 'c_std=gnu11',
                          'warning_level=1', 'werror=true'])

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('/usr/bin/python3')
glib = dependency('glib-2.0')

# QEMU's dialect and its warnings.
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-fno-strict-aliasing',
  '-fno-common', '-fwrapv', '-Wempty-body', '-Wformat-security',
  '-Wignored-qualifiers', '-Wimplicit-fallthrough=2', '-Wmissing-prototypes',
  '-Wold-style-definition', '-Wredundant-decls', '-Wshadow=local',
  '-Wstrict-prototypes', '-Wtype-limits', '-Wundef', '-Wvla',
  '-Wwrite-strings', language: 'c')

qemu_sdk = get_option('qemu_sdk')
assert(qemu_sdk != '', 'run make, which fetches QEMU\'s headers')
qemu_source = qemu_sdk / 'source'
qemu_version = fs.read(qemu_source / 'VERSION').strip()
qemu_headers = declare_dependency(
  include_directories: include_directories(
    qemu_sdk / 'generated', qemu_source / 'include', qemu_source,
    qemu_source / 'host/include' / host_machine.cpu_family(),
    qemu_source / 'host/include/generic', is_system: true),
  dependencies: glib)
project_headers = include_directories('include')

# QEMU's utility library, for programs of our own. It needs QOM.
qom_sources = []
foreach name : ['container', 'object', 'object_interfaces', 'qom-qobject']
  qom_sources += qemu_source / 'qom' / name + '.c'
endforeach
qemu_util = declare_dependency(
  link_whole: static_library('qom', qom_sources, dependencies: qemu_headers),
  dependencies: [qemu_headers, cc.find_library('qemuutil', dirs: qemu_sdk),
                 cc.find_library('m'), dependency('threads'),
                 dependency('gmodule-no-export-2.0'), dependency('zlib')])

subdir('fabric')
subdir('hw')

# QEMU defines most of the plugin's symbols, so they stay undefined here.
plugin = shared_module('qemu-hfi', link_whole: [models, qtest_accelerator])
configure_file(input: 'scripts/qemu-hfi.in', output: 'qemu-hfi',
               configuration: {'QEMU_VERSION': qemu_version})

subdir('switch')
hfi_switch = executable(
  'hfi-switch', switch_sources, fabric_sources, packet_tools,
  include_directories: project_headers,
  dependencies: [qemu_util, switch_libraries])

subdir('firmware-stub')
subdir('lab')
subdir('guest-tests')
subdir('qtest')
