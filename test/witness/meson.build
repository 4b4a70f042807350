# SPDX-License-Identifier: BSD-3-Clause

test('witness', tap, protocol: 'tap',
        args: [pytest, files('test_witness.py')],
        env: test_env,
        depends: test_depends + driver_test_programs,
        suite: ['witness', 'plain'],
        timeout: 600)
