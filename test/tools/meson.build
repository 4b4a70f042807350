# SPDX-License-Identifier: BSD-3-Clause

# Programs of this build are sanitized with it; the scripts run outside programs too.
foreach name, suite: {
    'doctor': [],
    'doctor_denials': 'plain',
    'doctor_programs': [],
    'report': [],
    'perf': [],
    'perf_endings': 'plain',
    'perf_pktgen': 'plain',
    'bench': 'plain',
    'install': 'plain',
    'scripts': 'plain',
    'sdk': 'plain',
}
    test('tools-' + name, tap, protocol: 'tap',
            args: [pytest, files('test_' + name + '.py')],
            env: test_env,
            depends: test_depends + {'bench': [bench], 'doctor_programs': [driver_archive]}.get(name, []),
            suite: suite,
            timeout: 300)
endforeach

test('tools-bisect', tap, protocol: 'tap', args: executable('test_bisect', 'test_bisect.c',
        include_directories: '../../app/perf',
        dependencies: cmocka_dep))
