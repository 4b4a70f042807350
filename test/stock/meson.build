# SPDX-License-Identifier: BSD-3-Clause

# Programs that we did not write, on the model. Pytest itself runs inside rdmapmd-sim.

unpack_packages = find_program('unpack-packages')
secondary = executable('secondary', 'secondary.c', dependencies: dpdk_dep)

stock_env = test_env
stock_env.set('RDMAPMD_TEST_SECONDARY', secondary.full_path())
# Python and the stock programs leak at exit.
stock_env.set('ASAN_OPTIONS', 'detect_leaks=0')

pod = ['--no-hw-counters', '--memlock', '64k', '--vf']
# 'model' has options of rdmapmd-sim. 'plain' is for tests to which sanitizers add nothing.
stock_tests = {
    'port': {},
    'offloads': {},
    'engines': {'plain': true},
    'pod-trusted': {'file': 'pod', 'model': pod + 'trusted', 'plain': true},
    'pod-untrusted': {'file': 'pod', 'model': pod + 'untrusted', 'plain': true},
    'sharing': {'plain': true},
    'secondary': {'wrapper': [with_hugepages.full_path(), '128']},
    'examples': {'plain': true},
    'tools': {'plain': true},
    'suricata': {'wrapper': [unpack_packages.full_path(), 'suricata+', '--'], 'plain': true},
    'ovs': {
        'wrapper': [unpack_packages.full_path(), 'openvswitch-switch-dpdk', 'openvswitch-switch', '--'],
        'plain': true,
    },
}
foreach name, spec: stock_tests
    env = stock_env
    env.set('RDMAPMD_TEST_VF', name.split('-')[-1])
    test('stock-' + name, tap, protocol: 'tap',
            args: [spec.get('wrapper', []), sim, spec.get('model', []), '--', pytest,
                    files('test_' + spec.get('file', name) + '.py')],
            env: env,
            depends: [test_depends, secondary],
            suite: spec.get('plain', false) ? ['stock', 'plain'] : 'stock',
            timeout: 600)
endforeach

test('stock-features', tap, protocol: 'tap', args: [pytest, files('test_features.py')], env: test_env,
        suite: ['stock', 'plain'])
