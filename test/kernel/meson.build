# SPDX-License-Identifier: BSD-3-Clause

# One program runs on the model and on a real kernel, so that the two must agree.
pinning = executable('pinning', 'errnos.c', 'pinning.c', 'regions.c',
        dependencies: [driver_internal_dep, cmocka_dep, cc.find_library('dl')])

# On kernels before 5.13, libibverbs guards each region against fork(), and fails in other ways.
foreach name, settings: {'kernel-modelled': [], 'kernel-fork-guard': ['RDMAV_FORK_SAFE=1']}
    test(name, tap, protocol: 'tap',
            args: [sim, '--', 'env', settings, pinning, '--no-huge', '--no-pci', '-m', '64'],
            env: test_env,
            depends: test_depends,
            suite: 'kernel')
endforeach
test('kernel-real', tap, protocol: 'tap',
        args: [pytest, files('test_kernel.py')],
        env: test_env,
        depends: [test_depends, pinning],
        suite: ['kernel', 'plain'],
        timeout: 600)

if host_machine.cpu_family() != 'x86_64'
    subdir_done()
endif
test('kernel-front-end', tap, protocol: 'tap',
        args: [pytest, files('test_front_end.py')],
        env: test_env,
        depends: test_depends,
        suite: ['kernel', 'plain'],
        timeout: 1500)

# A sample of the other suites, on the distribution's kernel. The script alone runs them all.
kernel_sample = []
foreach choice: [
    'bursts-faults:*[avx2]',
    'bursts-faults-strict-sq-state',
    'port-removal',
    'flow-sharing-cx5',
    'flow-rivals-cx5',
    'flow-costs-cx5:copies*',
    'port-hosts-untrusted-vf',
    'port-hosts-switchdev',
    'port-hosts-bond',
]
    kernel_sample += ['--test', choice]
endforeach
test('kernel-suites', python,
        args: [files('run'), 'default', '--build', meson.project_build_root(), kernel_sample],
        depends: [test_depends, driver_test_programs],
        suite: ['kernel', 'plain'],
        timeout: 1500)
