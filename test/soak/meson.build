# SPDX-License-Identifier: BSD-3-Clause

soak_env = test_env
soak_env.set('RDMAPMD_SOAK_PACKETS', get_option('b_sanitize') == 'none' ? '3000000' : '200000')
soak = executable('soak', 'soak.c', dependencies: harness_dep)
test('soak', tap, protocol: 'tap', args: [sim, '--cable', '0:1', '--', soak], env: soak_env, depends: test_depends,
        suite: 'soak', timeout: 120)

soak_processes = executable('processes', 'processes.c', dependencies: harness_dep, export_dynamic: true)
test('soak-processes', tap, protocol: 'tap', args: [with_hugepages.full_path(), '32', sim, '--', soak_processes], env: test_env,
        depends: test_depends, suite: 'soak', timeout: 300)
