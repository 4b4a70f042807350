# SPDX-License-Identifier: BSD-3-Clause

# One program runs on the model and on a real kernel, so that the two must agree.
pinning = executable('pinning', 'errnos.c', 'pinning.c', 'regions.c',
        dependencies: [driver_internal_dep, cmocka_dep, cc.find_library('dl')])

test('kernel-modelled', sim,
        args: ['--', pinning, '--no-huge', '--no-pci', '--no-telemetry', '-m', '64'],
        env: test_env,
        depends: test_depends,
        suite: 'kernel')
test('kernel-real', python,
        args: pytest_args + files('test_kernel.py'),
        env: test_env,
        depends: [test_depends, pinning],
        suite: ['kernel', 'plain'],
        timeout: 600)
