# SPDX-License-Identifier: BSD-3-Clause
"""A security policy denies one step of finding the device. Doctor and driver both say so."""

import re

import pytest
from perf_setup import CPUS, EAL, vdevs
from programs import DOCTOR, PERF, on_model, run

# Fails the function $DENIED_CALL on each path that matches $DENIED_PATH.
POLICY = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define DENY(call, path, failure) \
    if (!strcmp(getenv("DENIED_CALL"), call) && !fnmatch(getenv("DENIED_PATH"), path, 0)) \
        return errno = atoi(getenv("DENIED_ERRNO")), failure
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

void *ibv_get_device_list(int *count)
{
    DENY("list", "", NULL);
    return NEXT(ibv_get_device_list)(count);
}
int stat(const char *path, void *status)
{
    DENY("stat", path, -1);
    return NEXT(stat)(path, status);
}
"""


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    library = tmp_path_factory.mktemp("policy") / "policy.so"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", library, input=POLICY)
    return library


def blames_permissions(launch):
    perf = [PERF, *EAL, f"--lcores=0@({CPUS})", *vdevs(1), "--", "--mode", "receive"]
    (doctor,) = re.findall(r"FAIL.*\n.*", run(*launch, DOCTOR, "sim0", status=1).stdout)
    (driver,) = (x for x in run(*launch, *perf, status=1).stderr.splitlines() if "pmd0: " in x)
    for said in (doctor, driver):
        assert "permission" in said.lower() or "not permitted" in said
        assert not [word for word in ("modprobe", "module", "provider", "NET_RAW") if word in said]


@pytest.mark.parametrize(
    ("call", "path", "errno"),
    [
        ("list", "*", 13),
        ("list", "*", 1),
        ("stat", "/dev/infiniband/*", 13),
    ],
)
def test_a_denied_call_is_named_as_such(policy, call, path, errno):
    settings = [f"DENIED_CALL={call}", f"DENIED_PATH={path}", f"DENIED_ERRNO={errno}"]
    preload = ["sh", "-c", 'LD_PRELOAD="$0 $LD_PRELOAD" exec "$@"', policy]
    blames_permissions([*on_model(), "env", *settings, *preload])


@pytest.mark.parametrize(
    "path", ["infiniband", "infiniband/mlx5_0/ports", "infiniband_verbs", "infiniband_verbs/*0/dev"]
)
def test_a_closed_part_of_sysfs_is_named_as_such(path):
    close = (
        f'chmod 0 "$SYSFS_PATH"/class/{path}; "$@" || s=$?; chmod 755 "$SYSFS_PATH"/class/{path}'
    )
    model = on_model("--only-caps net_raw,ipc_lock --quirk no-rdma-netlink")
    shell = ["sh", "-c", close + "; exit $s", "sh"]
    blames_permissions([*model, *shell])
