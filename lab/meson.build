# hfi-lab and the agent that it puts in each guest.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# Static, since the guest's C library may be older than the host's.
executable('hfi-agent', 'guest/agent.c',
           link_args: '-static',
           override_options: ['b_sanitize=none'])

configure_file(input: 'hfi-lab.in', output: 'hfi-lab',
               configuration: {'SOURCE': meson.current_source_dir(),
                               'BUILD': meson.project_build_root()})
run_command('ln', '-sf', 'lab/hfi-lab', meson.project_build_root(), check: true)
