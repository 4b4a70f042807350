# SPDX-License-Identifier: BSD-3-Clause

# The launcher finds these in guest/, beside its library.
sim_libs += executable('agent', 'agent.c', 'call.c', 'job.c',
        dependencies: [threads_dep, cc.find_library('util', required: false)],
        # It is the guest's process 1, from an initramfs.
        override_options: ['b_sanitize=none', 'b_coverage=false'],
        install: true,
        install_dir: sim_libdir / 'guest')
sim_libs += shared_module('absent_kvm', 'absent_kvm.c',
        name_prefix: '',
        override_options: ['b_sanitize=none', 'b_coverage=false'],
        install: true,
        install_dir: sim_libdir / 'guest')
foreach script: ['fetch-kernel', 'init', 'ports', 'start']
    configure_file(input: script, output: script, copy: true,
            install_dir: sim_libdir / 'guest', install_mode: 'rwxr-xr-x')
endforeach
