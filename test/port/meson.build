# SPDX-License-Identifier: BSD-3-Clause

pod = ['--no-hw-counters', '--only-caps', 'net_raw,ipc_lock', '--vf']
programs = {
    'args': {'unit': true},
    'binding': {'runs': {
        '': {'model': ['--ports', '6', '--numa-node', '1', '--infiniband', '2', '--foreign', '3',
                '--no-permission', '4', '--no-device-node', '5']},
        'no-device': {'model': ['--ports', '0']},
        # What needs no port of another kind, and so can run under a real kernel.
        'ethernet': {'model': ['--numa-node', '1'], 'suites': 'plain'},
    }},
    'hosts': {'runs': {
        'pf': {},
        'trusted-vf': {'model': ['--host', 'trusted-vf']},
        'untrusted-vf': {'model': ['--host', 'untrusted-vf']},
        'switchdev': {'model': ['--host', 'switchdev']},
        'bond': {'model': ['--host', 'bond']},
        'sf': {'model': ['--host', 'sf']},
        'dual-port': {'model': ['--host', 'dual-port']},
        'high-port': {'model': ['--host', 'switchdev', '--empty-vports', '300']},
        'no-netlink': {'model': ['--quirk', 'no-rdma-netlink']},
        'switchdev-no-netlink': {'model': ['--host', 'switchdev', '--quirk', 'no-rdma-netlink']},
    }},
    'live_host': {},
    'open': {'runs': {'pf': {}}},
    'pod': {'runs': {
        'trusted': {'model': pod + 'trusted'},
        'untrusted': {'model': pod + 'untrusted'},
    }},
    'removal': {},
    'settings': {'runs': {'pf': {}}},
}
