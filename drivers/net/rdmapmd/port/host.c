/* SPDX-License-Identifier: BSD-3-Clause */
#include "host.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "os/log.h"

static const char *const setting_names[RDMAPMD_SETTINGS] = {
	[RDMAPMD_SETTING_MTU] = "the MTU",
	[RDMAPMD_SETTING_PAUSE] = "flow control",
	[RDMAPMD_SETTING_FEC] = "FEC",
	[RDMAPMD_SETTING_SPEEDS] = "the link speed",
	[RDMAPMD_SETTING_UP] = "the link's state",
};

int
rdmapmd_host_failure(const struct rdmapmd_host *host, const char *action, int error)
{
	const char *remedy = "The kernel's log (dmesg) may say more.";

	if (error == 0)
		return 0;
	if (error == -EPERM)
		remedy = "It needs CAP_NET_ADMIN: grant that, or use ip link or ethtool outside.";
	else if (error == -EOPNOTSUPP)
		remedy = "This interface does not offer it; a physical function's may.";
	else if (error == -EMFILE || error == -ENFILE)
		remedy = "Raise the limit on open files (ulimit -n).";
	return PMD_FAIL(-error, host->name, "cannot %s: %s. %s", action, strerror(-error), remedy);
}

/* The lock is on the port's directory in sysfs, which other containers on this network see too. */
int
rdmapmd_host_hold(struct rdmapmd_host *host, const char *name,
		  const struct rdmapmd_location *location, bool shared)
{
	char path[PATH_MAX];

	*host = (struct rdmapmd_host){name, location->ifindex, shared, location->bonded};
	snprintf(path, sizeof(path), "%s/ports/%u", location->sysfs, location->port);
	host->hold = open(path, O_RDONLY | O_CLOEXEC);
	host->holding = host->hold >= 0;
	if (!host->holding)
		return rdmapmd_host_failure(host, "open the port in sysfs", -errno);
	flock(host->hold, LOCK_SH | LOCK_NB);
	return 0;
}

int
rdmapmd_host_set(struct rdmapmd_host *host, enum rdmapmd_setting setting, uint32_t value)
{
	char action[32];
	uint32_t old = 0;
	int ret = rdmapmd_netdev_get(host->ifindex, setting, &old);

	if (ret == 0 && old == value)
		return 0;
	snprintf(action, sizeof(action), "change %s", setting_names[setting]);
	if (ret == 0 && host->shared)
		return PMD_FAIL(ENOTSUP, host->name,
				"cannot %s: the port is shared (mac=, ip=, udp=, tcp= or copy=). "
				"Make the change with ip link or ethtool, or take the whole port.",
				action);
	ret = ret ?: rdmapmd_netdev_set(host->ifindex, setting, value);
	if (ret != 0)
		return rdmapmd_host_failure(host, action, ret);
	PMD_LOG(DEBUG, host->name, "changed %s from %u to %u.", setting_names[setting], old, value);
	if (!host->settings[setting].changed)
		host->settings[setting].found = old;
	host->settings[setting].changed = true;
	rdmapmd_netdev_get(host->ifindex, setting, &value);
	host->settings[setting].left = value;
	return 0;
}

/* A setting stays if another port still relies on it, or if someone else has changed it since. */
void
rdmapmd_host_release(struct rdmapmd_host *host)
{
	bool in_use;

	if (!host->holding)
		return;
	in_use = flock(host->hold, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	flock(host->hold, LOCK_UN); /* a child of fork() may have the descriptor too */
	close(host->hold);
	host->holding = false;
	for (enum rdmapmd_setting i = 0; i < RDMAPMD_SETTINGS; i++) {
		uint32_t found = host->settings[i].found, now = 0;
		int ret;

		if (!host->settings[i].changed || host->settings[i].left == found)
			continue;
		ret = rdmapmd_netdev_get(host->ifindex, i, &now);
		if (in_use)
			PMD_LOG(WARNING, host->name,
				"%s stays as it is: another port still uses the interface.",
				setting_names[i]);
		else if (ret == 0 && now == host->settings[i].left)
			ret = rdmapmd_netdev_set(host->ifindex, i, found);
		if (ret != -ENODEV)
			rdmapmd_host_failure(host, "restore the interface's settings", ret);
	}
}
