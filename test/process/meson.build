# SPDX-License-Identifier: BSD-3-Clause

test_secondary = executable('test_secondary', 'test_secondary.c', 'remote.c',
        dependencies: harness_dep, export_dynamic: true)
test('process-secondary', with_hugepages, args: ['32', sim, '--', test_secondary],
        env: test_env, depends: test_depends, suite: 'process', timeout: 300)

executable('mr_scale', 'mr_scale.c', dependencies: harness_dep, export_dynamic: true)
