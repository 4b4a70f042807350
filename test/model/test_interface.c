/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel interface of a virtual function, which is trusted unless VF_TRUST says otherwise. */

#include <net/if.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/capability.h>

#include "rig.h"

static int
interface_ioctl(unsigned long request, struct ifreq interface)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	memcpy(interface.ifr_name, "sim0", sizeof("sim0"));

	int error = ioctl(fd, request, &interface) < 0 ? errno : 0;

	close(fd);
	return error;
}

static int
join(unsigned short type, const uint8_t *mac)
{
	struct packet_mreq membership = {(int)if_nametoindex("sim0"), type, 6};
	int fd = socket(AF_PACKET, SOCK_RAW, 0);

	memcpy(membership.mr_address, mac, 6);
	assert_int_equal(
		setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &membership, sizeof(membership)),
		0);
	return fd;
}

static void
expect_while_joined(unsigned short type, const uint8_t *mac, bool heard)
{
	assert_int_equal(inject_to(mac, 1), 0);

	int fd = join(type, mac);

	assert_int_equal(inject_to(mac, 1), heard);
	close(fd);
	assert_int_equal(inject_to(mac, 1), 0);
}

static void
a_vf_hears_only_the_addresses_of_its_interface(STATE)
{
	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	assert_int_equal(inject_to(port_mac, 1), 1);
	assert_int_equal(inject_to((const uint8_t *)"\xff\xff\xff\xff\xff\xff", 1), 1);
	expect_while_joined(PACKET_MR_UNICAST, other_mac, true);
	expect_while_joined(PACKET_MR_MULTICAST, group_mac, true);
	assert_int_equal(RISE(rx_dropped_filter), 4);
}

static void
only_a_trusted_vf_can_be_promiscuous(STATE)
{
	const char *trust = getenv("VF_TRUST");
	bool trusted = trust == NULL || strcmp(trust, "trusted") == 0;

	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	expect_while_joined(PACKET_MR_PROMISC, other_mac, trusted);
	expect_while_joined(PACKET_MR_ALLMULTI, group_mac, trusted);

	/* A second address neither makes it promiscuous nor keeps it from becoming so. */
	int fd = join(PACKET_MR_UNICAST, (const uint8_t[]){2, 0, 0, 0, 0, 8});

	expect_while_joined(PACKET_MR_PROMISC, other_mac, trusted);
	close(fd);
}

static void
a_port_passes_traffic_only_while_its_interface_is_up(STATE)
{
	struct sender sender = make_sender(&nic, 16);

	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	assert_int_equal(interface_ioctl(SIOCSIFFLAGS, (struct ifreq){.ifr_flags = IFF_MULTICAST}),
			 0);
	assert_int_equal(inject_to(port_mac, 1), 0);
	post_buffer(&sender, nic.memory, FRAME_SIZE, nic.mr->lkey);
	ring_and_run(&sender);
	expect_completion(&sender.cq, MLX5_CQE_REQ, 0);
	expect_silence();
	expect_event(nic.context, IBV_EVENT_PORT_ERR);
	assert_int_equal(
		interface_ioctl(SIOCSIFFLAGS, (struct ifreq){.ifr_flags = IFF_UP | IFF_MULTICAST}),
		0);
	assert_int_equal(inject_to(port_mac, 1), 1);
	expect_event(nic.context, IBV_EVENT_PORT_ACTIVE);
}

static void
the_mtu_bounds_frames_and_changing_it_needs_cap_net_admin(STATE)
{
	uint8_t frame[1519];

	listen_with(&nic, (struct receiver_options){0}, (struct rule){0});
	fill_frame(frame, sizeof(frame), port_mac, 0);
	assert_int_equal(inject_one(frame, 1518), 1);
	assert_int_equal(inject_one(frame, 1519), 0);
	assert_int_equal(interface_ioctl(SIOCSIFMTU, (struct ifreq){.ifr_mtu = 9979}), EINVAL);
	assert_int_equal(interface_ioctl(SIOCSIFMTU, (struct ifreq){.ifr_mtu = 1501}), 0);
	assert_int_equal(inject_one(frame, 1519), 1);
	rdmapmd_sim_set_capability(CAP_NET_ADMIN, false);
	assert_int_equal(interface_ioctl(SIOCSIFMTU, (struct ifreq){.ifr_mtu = 1500}), EPERM);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_vf_hears_only_the_addresses_of_its_interface),
		RIG_TEST(only_a_trusted_vf_can_be_promiscuous),
		RIG_TEST(a_port_passes_traffic_only_while_its_interface_is_up),
		RIG_TEST(the_mtu_bounds_frames_and_changing_it_needs_cap_net_admin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
