# SPDX-License-Identifier: BSD-3-Clause

soak = executable('soak', 'soak.c', include_directories: '../port', dependencies: harness_dep)
test('soak', sim, args: ['--cable', '0:1', '--', soak], env: test_env, depends: test_depends,
        suite: 'soak', timeout: 120)
