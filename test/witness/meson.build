# SPDX-License-Identifier: BSD-3-Clause

test('witness', python,
        args: pytest_args + files('test_witness.py'),
        env: test_env,
        depends: test_depends + feature_programs + [
                port_programs['faults'], port_programs['memory'], port_programs['variants'],
                flow_programs['matching'], flow_programs['vlans'], tx_programs['tunnels']],
        suite: ['witness', 'plain'],
        timeout: 600)
