# The fuzzers; docs/testing.md describes them. Every build compiles them, and
# the sanitized one links them.
#
# SPDX-License-Identifier: GPL-2.0-or-later

fuzz_needs = [qtest_headers, switch_libraries, sanitizers]
in_qemu = files('qemu.c', 'steps.c', 'hfi1-steps.c', 'qle7140-steps.c')
objects = {}
foreach name, sources : {
  'hfi1': [in_qemu, 'card.c'], 'qle7140': [in_qemu, 'card.c'],
  'state': [in_qemu, 'state.c'],
  'cable': 'cable.c', 'switch': 'switch.c', 'topology': 'topology.c',
}
  objects += {name: static_library(
    name + '-steps', sources, 'input.c', dependencies: fuzz_needs, pic: true,
    c_args: '-DCARD=@0@'.format((name == 'qle7140').to_int()),
    gnu_symbol_visibility: 'hidden')}
endforeach
counters = static_library('counters', 'counters.c', pic: true)

if not get_option('sanitize')
  subdir_done()
endif

libfuzzer = declare_dependency(
  link_args: ['-Wl,--whole-archive',
              clang_runtimes / 'libclang_rt.fuzzer_no_main-x86_64.a',
              '-Wl,--no-whole-archive', '-lstdc++', '-lm'])

# These are loaded into QEMU, with the plugin.
foreach name : ['hfi1', 'qle7140', 'state']
  shared_module(name, link_whole: objects[name], link_with: harness_library,
                name_prefix: '', dependencies: [fuzz_needs, libfuzzer])
endforeach

foreach name : ['cable', 'switch', 'topology']
  executable(name, link_whole: objects[name], link_args: '-fsanitize=fuzzer',
             dependencies: [harness, switch])
endforeach

shared_module('scenario', link_whole: counters, name_prefix: '',
              dependencies: libfuzzer)

configure_file(input: 'run.in', output: 'run', configuration: {'PRELOAD': preload})
run_command('ln', '-sfn', meson.project_source_root(),
            meson.current_build_dir() / 'source', check: true)
