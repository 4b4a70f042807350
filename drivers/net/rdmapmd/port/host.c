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
		  const struct rdmapmd_location *location, const struct rdmapmd_args *args)
{
	char path[PATH_MAX];

	*host = (struct rdmapmd_host){name, location->ifindex, rdmapmd_args_share(args),
				      location->bonded, args->exclusive};
	snprintf(path, sizeof(path), "%s/ports/%u", location->sysfs, location->port);
	host->hold = open(path, O_RDONLY | O_CLOEXEC);
	host->holding = host->hold >= 0;
	if (!host->holding)
		return rdmapmd_host_failure(host, "open the port in sysfs", -errno);
	flock(host->hold, LOCK_SH | LOCK_NB);
	return 0;
}

int
rdmapmd_host_survey(struct rdmapmd_host *host)
{
	int ret = host->exclusive ? 0
				  : rdmapmd_host_depends(host->ifindex, host->dependence,
							 sizeof(host->dependence));

	if (ret > 0)
		ret = rdmapmd_ssh_ports(&host->ssh);
	if (ret == 0 || rdmapmd_is_shortage(ret))
		return rdmapmd_host_failure(host, "read the host's routes and logins", ret);
	return PMD_FAIL(
		-ret, host->name,
		"cannot tell whether the host depends on the interface: %s. Allow netlink and "
		"/proc/net, or say exclusive=1 if it does not.",
		strerror(-ret));
}

static int
refuse(const struct rdmapmd_host *host, const char *action)
{
	char iface[IF_NAMESIZE] = "";

	if_indextoname(host->ifindex, iface);
	return PMD_FAIL(
		EPERM, host->name,
		"will not %s: the host depends on %s, for %s. Share the port and leave SSH to "
		"the kernel (as with udp=5000, a mac= of its own, or copy=1), or say "
		"exclusive=1 to go ahead.",
		action, iface, host->dependence);
}

int
rdmapmd_host_may_take(const struct rdmapmd_host *host, const struct rdmapmd_taken *taken)
{
	static const uint8_t any_address[sizeof(taken->ip_mask)];
	bool takes = false;

	if (host->dependence[0] == '\0')
		return 0;
	for (unsigned int i = 0; i < host->ssh.count; i++)
		takes |= ((host->ssh.ports[i] ^ taken->tcp_port) & taken->tcp_port_mask) == 0;
	for (int i = 0; i < RTE_ETHER_ADDR_LEN; i++)
		takes &= ((host->mac.addr_bytes[i] ^ taken->mac.addr_bytes[i]) &
			  taken->mac_mask.addr_bytes[i]) == 0;
	if (takes && memcmp(taken->ip_mask, any_address, sizeof(any_address)) != 0)
		takes = rdmapmd_host_has_address(taken->ip_version, taken->ip, taken->ip_mask) != 0;
	return takes ? refuse(host, "take the host's traffic") : 0;
}

/* Each of these drops the link, or frames that it carried before. */
static bool
cuts_off(enum rdmapmd_setting setting, uint32_t value)
{
	return setting == RDMAPMD_SETTING_UP ? !value : setting != RDMAPMD_SETTING_PAUSE;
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
	if (ret == 0 && cuts_off(setting, value)) {
		ret = rdmapmd_host_survey(host);
		if (ret != 0 || host->dependence[0] != '\0')
			return ret ?: refuse(host, action);
	}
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

static bool
is_needed(struct rdmapmd_host *host)
{
	return rdmapmd_host_survey(host) != 0 || host->dependence[0] != '\0';
}

/*
 * A setting stays if another port still relies on it, if the host has come to, or if someone else
 * has changed it since.
 */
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
		else if (ret == 0 && cuts_off(i, found) && is_needed(host))
			PMD_LOG(WARNING, host->name,
				"%s stays as it is: the host may now depend on the interface.",
				setting_names[i]);
		else if (ret == 0 && now == host->settings[i].left)
			ret = rdmapmd_netdev_set(host->ifindex, i, found);
		if (ret != -ENODEV)
			rdmapmd_host_failure(host, "restore the interface's settings", ret);
	}
}
