/* SPDX-License-Identifier: BSD-3-Clause */
#include "args.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "mem/mp2mr.h"
#include "nic/wqe.h"
#include "os/log.h"
#include "os/number.h"

/* net_mlx5's documented defaults. */
#define DEFAULT_INLINE_QUEUES 8
#define DEFAULT_MAX_COPY 128
#define DEFAULT_STRIDING_QUEUES 12

#define MIN_BUDGET 4096
#define CQE_COMP_ENHANCED 0x80u

enum origin {
	OWN,	/* a second, different value is a mistake */
	LISTED, /* each value adds to the others */
	TUNED,	/* the last value counts, since programs append their user's devargs to their own */
	UNNEEDED,   /* net_mlx5's, about machinery that this driver does not have: checked, and
		       dropped */
	IMPOSSIBLE, /* net_mlx5's, without which the program would get something else than it asks
		     */
};

struct key {
	const char *name;
	enum origin origin;
	/* Returns NULL, or what the value should have been. */
	const char *(*parse)(const struct key *key, const char *text, void *field);
	size_t offset;
	size_t size;
	uint32_t min;
	uint32_t max;
};

static const char *
parse_number(const struct key *key, const char *text, void *field)
{
	uint64_t value;
	const char *rest = rdmapmd_parse_unsigned(text, &value);

	if (rest == NULL || *rest != '\0' || value < key->min || value > key->max)
		return "a number";
	*(uint32_t *)field = value;
	return NULL;
}

/* As in net_mlx5, a higher number means the most that there is. So for a switch it means "on". */
static const char *
parse_capped(const struct key *key, const char *text, void *field)
{
	uint64_t value;
	const char *rest = rdmapmd_parse_unsigned(text, &value);

	if (rest == NULL || *rest != '\0')
		return "a number";
	*(uint32_t *)field = RTE_MIN(value, key->max);
	return NULL;
}

static const char *
parse_signed(const struct key *key __rte_unused, const char *text, void *field)
{
	bool negative = *text == '-';
	uint32_t size;

	if (parse_number(&(struct key){.max = INT32_MAX}, text + (negative || *text == '+'), &size))
		return "a number of nanoseconds";
	*(int32_t *)field = negative ? -(int32_t)size : (int32_t)size;
	return NULL;
}

/* net_mlx5 takes a flag here for a CQE layout that verbs does not offer. The frames are the same.
 */
static const char *
parse_compression(const struct key *key, const char *text, void *field)
{
	uint32_t value, format;

	if (parse_number(&(struct key){.max = UINT8_MAX}, text, &value) != NULL)
		return "a number";
	format = value & ~CQE_COMP_ENHANCED;
	*(uint32_t *)field = format != 0 ? format : value != 0;
	return format <= key->max ? NULL : "a number";
}

static const char *
parse_class(const struct key *key __rte_unused, const char *text, void *field __rte_unused)
{
	return strcmp(text, "eth") == 0
		       ? NULL
		       : "eth, since only net_mlx5 can obey the devarg with other classes";
}

static const char *
parse_anything(const struct key *key __rte_unused, const char *text __rte_unused,
	       void *field __rte_unused)
{
	return NULL;
}

static const char *
parse_budget(const struct key *key __rte_unused, const char *text, void *field)
{
	if (rdmapmd_parse_size(text, field) != 0 || *(uint64_t *)field < MIN_BUDGET)
		return "a size of 4K or more, such as 512M or 1.5G";
	return NULL;
}

static const char *
parse_name(const struct key *key, const char *text, void *field)
{
	return rte_strscpy(field, text, key->size) < 0 ? "a shorter name" : NULL;
}

static const char *
parse_pci(const struct key *key, const char *text, void *field)
{
	struct rte_pci_addr address;

	if (rte_pci_addr_parse(text, &address) != 0)
		return "a PCI address such as 0000:af:00.0";
	rte_pci_device_name(&address, field, key->size);
	return NULL;
}

static const char *
parse_mac(const struct key *key __rte_unused, const char *text, void *field)
{
	char colons[RTE_ETHER_ADDR_FMT_SIZE];
	size_t len = 0;

	/* DPDK takes groups of two or four digits, but only with colons between them. */
	for (size_t i = 0; text[i] != '\0' && len < sizeof(colons) - 1; i++) {
		if (i != 0 && i % 4 == 0 && strlen(text) == 2 * RTE_ETHER_ADDR_LEN &&
		    !strpbrk(text, ":-."))
			colons[len++] = ':';
		colons[len++] = text[i] == '-' || text[i] == '.' ? ':' : text[i];
	}
	colons[len] = '\0';
	if (strlen(text) > len || rte_ether_unformat_addr(colons, field) != 0 ||
	    !rte_is_valid_assigned_ether_addr(field))
		return "a unicast MAC address such as 02:00:00:00:00:01";
	return NULL;
}

static const char *
parse_ip(const struct key *key __rte_unused, const char *text, void *field)
{
	static const char expected[] =
		"one address, such as 192.0.2.1 or 2001:db8::1, with no prefix";
	static const uint8_t unspecified[sizeof(struct in6_addr)];
	struct rdmapmd_ip_claims *claims = field;
	struct rdmapmd_ip_claim claim = {.version = strchr(text, ':') != NULL ? 6 : 4};
	char bare[INET6_ADDRSTRLEN];
	const char *start = text + (*text == '[');
	size_t len = strcspn(start, "]/");
	const char *end = start != text ? "]" : claim.version == 4 ? "/32" : "/128";

	if (len >= sizeof(bare) || (strcmp(start + len, end) != 0 && text[len] != '\0'))
		return expected;
	snprintf(bare, len + 1, "%s", start);
	if (inet_pton(claim.version == 4 ? AF_INET : AF_INET6, bare, claim.address) != 1 ||
	    memcmp(claim.address, unspecified, sizeof(unspecified)) == 0)
		return expected;
	for (uint32_t i = 0; i < claims->count; i++)
		if (memcmp(&claims->addresses[i], &claim, sizeof(claim)) == 0)
			return NULL;
	if (claims->count == RDMAPMD_MAX_CLAIMS)
		return "at most 16 addresses";
	claims->addresses[claims->count++] = claim;
	return NULL;
}

/* Ranges that meet become one, so that no frame matches two. */
static const char *
parse_ports(const struct key *key __rte_unused, const char *text, void *field)
{
	struct rdmapmd_port_claims *claims = field;
	struct rdmapmd_port_range *ranges = claims->ranges;
	uint64_t first = 0;
	const char *rest = rdmapmd_parse_unsigned(text, &first);
	uint64_t last = first;
	uint32_t at = 0;
	uint32_t end;

	if (rest != NULL && rest[strspn(rest, " ")] == '-') {
		rest = strchr(rest, '-') + 1;
		rest = rdmapmd_parse_unsigned(rest + strspn(rest, " "), &last);
	}
	if (rest == NULL || *rest != '\0' || first > last || last > UINT16_MAX)
		return "a port up to 65535, or a range such as 5000-5010";
	while (at < claims->count && ranges[at].last + 1U < first)
		at++;
	for (end = at; end < claims->count && ranges[end].first <= last + 1; end++) {
		first = RTE_MIN(first, ranges[end].first);
		last = RTE_MAX(last, ranges[end].last);
	}
	if (end == at && claims->count == RDMAPMD_MAX_CLAIMS)
		return "at most 16 ports or ranges";
	memmove(&ranges[at + 1], &ranges[end], (claims->count - end) * sizeof(*ranges));
	ranges[at] = (struct rdmapmd_port_range){first, last};
	claims->count += at + 1 - end;
	return NULL;
}

/* Never mlx5_pci: net_mlx5 takes the private data of a port by that name for its own. */
static const char *
parse_driver_name(const struct key *key __rte_unused, const char *text, void *field)
{
	*(bool *)field = strcmp(text, "net_mlx5") == 0;
	return *(bool *)field || strcmp(text, "net_rdmapmd") == 0 ? NULL
								  : "net_mlx5 or net_rdmapmd";
}

#define KEY(name, origin, member, parser, ...)          \
	{name,                                          \
	 origin,                                        \
	 parser,                                        \
	 offsetof(struct rdmapmd_args, member),         \
	 RTE_SIZEOF_FIELD(struct rdmapmd_args, member), \
	 __VA_ARGS__}
#define NUMBER(member, min, max) KEY(#member, OWN, member, parse_number, min, max)
#define TUNING(member, max) KEY(#member, TUNED, member, parse_capped, 0, max)
#define DROPPED(name, highest) {name, UNNEEDED, parse_number, .max = (highest)}

/* All of net_mlx5's keys are here, from DPDK 22.11 to 26.07. */
static const struct key keys[] = {
	KEY("iface", OWN, selector.iface, parse_name, 0, 0),
	KEY("pci", OWN, selector.pci, parse_pci, 0, 0),
	KEY("ibdev", OWN, selector.ibdev, parse_name, 0, 0),
	KEY("port", OWN, selector.port, parse_number, 1, UINT16_MAX),
	KEY("mac", OWN, mac, parse_mac, 0, 0),
	KEY("driver_name", OWN, named_mlx5, parse_driver_name, 0, 0),
	KEY("max_pinned", OWN, max_pinned, parse_budget, 0, 0),
	NUMBER(copy, 0, 1),
	NUMBER(exclusive, 0, 1),
	NUMBER(keep_flows, 0, 1),
	NUMBER(pin_all_pools, 0, 1),
	NUMBER(mp2mr_size, 1, RDMAPMD_MP2MR_MAX),
	KEY("ip", LISTED, claims.ip, parse_ip, 0, 0),
	KEY("udp", LISTED, claims.udp, parse_ports, 0, 0),
	KEY("tcp", LISTED, claims.tcp, parse_ports, 0, 0),

	TUNING(lacp_by_user, 1),
	TUNING(vf_nl_en, 1),
	TUNING(mr_mempool_reg_en, 1),
	TUNING(rx_vec_en, 1),
	TUNING(rxq_pkt_pad_en, 1),
	TUNING(delay_drop, UINT8_MAX),
	TUNING(mprq_en, 1),
	TUNING(mprq_log_stride_num, 31),
	TUNING(mprq_log_stride_size, 31),
	TUNING(mprq_max_memcpy_len, UINT16_MAX),
	TUNING(rxqs_min_mprq, UINT16_MAX),
	TUNING(tx_vec_en, 1),
	TUNING(txq_mpw_en, 1),
	TUNING(txq_inline_min, HW_MAX_TSO_HEADER),
	TUNING(txq_inline_max, UINT16_MAX),
	TUNING(txq_inline_mpw, HW_MAX_INLINE),
	TUNING(txqs_min_inline, UINT16_MAX),
	KEY("rxq_cqe_comp_en", TUNED, rxq_cqe_comp_en, parse_compression, 0, 4),
	KEY("sq_db_nc", TUNED, sq_db_nc, parse_number, 0, 2),
	KEY("tx_pp", TUNED, tx_pp, parse_signed, 0, 0),
	KEY("tx_skew", TUNED, tx_skew, parse_signed, 0, 0),
	/* Their older names */
	KEY("tx_db_nc", TUNED, sq_db_nc, parse_number, 0, 2),
	KEY("txq_inline", TUNED, txq_inline_max, parse_capped, 0, UINT16_MAX),
	KEY("txq_max_inline_len", TUNED, txq_inline_mpw, parse_capped, 0, HW_MAX_INLINE),

	{"class", UNNEEDED, parse_class},
	{"driver", UNNEEDED, parse_anything},
	DROPPED("dv_flow_en", 2),
	DROPPED("dv_xmeta_en", 4),
	DROPPED("reclaim_mem_mode", 2),
	DROPPED("allow_duplicate_pattern", UINT32_MAX),
	DROPPED("decap_en", UINT32_MAX),
	DROPPED("dv_esw_en", UINT32_MAX),
	DROPPED("fdb_def_rule_en", UINT32_MAX),
	DROPPED("hp_buf_log_sz", UINT32_MAX),
	DROPPED("l3_vxlan_en", UINT32_MAX),
	DROPPED("lro_timeout_usec", UINT32_MAX),
	DROPPED("max_dump_files_num", UINT32_MAX),
	DROPPED("mr_ext_memseg_en", UINT32_MAX),
	DROPPED("probe_opt_en", UINT32_MAX),
	DROPPED("repr_matching_en", UINT32_MAX),
	DROPPED("service_core", UINT32_MAX),
	DROPPED("svc_cycle_time", UINT32_MAX),
	DROPPED("sys_mem_en", UINT32_MAX),
	DROPPED("tx_burst_bound", UINT32_MAX),
	DROPPED("tx_typical_pkt_sz", UINT32_MAX),
	DROPPED("txq_mem_algn", UINT32_MAX),
	DROPPED("txq_mpw_hdr_dseg_en", UINT32_MAX),
	DROPPED("txqs_max_vec", UINT32_MAX),

	{"cmd_fd", IMPOSSIBLE},
	{"pd_handle", IMPOSSIBLE},
	{"representor", IMPOSSIBLE},
};

static char *
trim(char *text)
{
	size_t len;

	while (isspace((unsigned char)*text))
		text++;
	for (len = strlen(text); len != 0 && isspace((unsigned char)text[len - 1]); len--)
		text[len - 1] = '\0';
	return text;
}

static int
parse_pair(const char *name, const char *word, const char *value, struct rdmapmd_args *args,
	   bool seen[RTE_DIM(keys)])
{
	const struct rdmapmd_args before = *args;
	const struct key *key = keys;
	const char *expected;
	uint32_t dropped;

	while (key < keys + RTE_DIM(keys) && strcasecmp(key->name, word) != 0)
		key++;
	if (key == keys + RTE_DIM(keys))
		return PMD_FAIL(EINVAL, name, "unknown devarg \"%s\". Use these: %s", word,
				RDMAPMD_ARGS_HELP);
	if (key->origin == IMPOSSIBLE)
		return PMD_FAIL(ENOTSUP, name,
				"only net_mlx5 can obey the devarg %s. Remove it, or leave this "
				"function to net_mlx5.",
				key->name);
	if (*value == '\0')
		return PMD_FAIL(EINVAL, name, "devarg %s has no value. Write %s=VALUE.", word,
				word);
	expected = key->parse(key, value,
			      key->origin == UNNEEDED ? &dropped : RTE_PTR_ADD(args, key->offset));
	if (expected != NULL && key->max != 0)
		return PMD_FAIL(EINVAL, name, "%s=%s is invalid. Give %s from %u to %u.", word,
				value, expected, key->min, key->max);
	if (expected != NULL)
		return PMD_FAIL(EINVAL, name, "%s=%s is invalid. Give %s.", word, value, expected);
	if (key->origin == UNNEEDED)
		PMD_LOG(INFO, name, "net_mlx5's devarg %s is not needed here.", key->name);
	if (key->origin == OWN && seen[key - keys] &&
	    memcmp((const char *)&before + key->offset, (char *)args + key->offset, key->size) != 0)
		return PMD_FAIL(EINVAL, name,
				"devarg %s is given twice, with different values. Give it once.",
				word);
	seen[key - keys] = true;
	return 0;
}

/* Not by rte_kvargs_parse(), which reads "udp=copy=0" as "copy=0". */
static int
parse_list(const char *name, const char *text, struct rdmapmd_args *args, bool seen[RTE_DIM(keys)])
{
	char *copy = strdup(text != NULL ? text : ""), *rest = copy;
	int ret = copy != NULL ? 0 : PMD_NO_MEMORY(name, "the devargs");

	for (char *value; ret == 0 && (value = strsep(&rest, ",")) != NULL;) {
		const char *word = trim(strsep(&value, "="));

		if (*word != '\0' || value != NULL)
			ret = parse_pair(name, word, value != NULL ? trim(value) : "", args, seen);
	}
	free(copy);
	return ret;
}

static int
check_selector(const char *name, const struct rdmapmd_selector *selector)
{
	int given = (selector->iface[0] != '\0') + (selector->pci[0] != '\0') +
		    (selector->ibdev[0] != '\0');

	if (given != 1)
		return PMD_FAIL(EINVAL, name,
				"%s is named. Give exactly one of iface=, pci= and ibdev=, as in "
				"--vdev=%s,iface=ens1f0.",
				given == 0 ? "no port" : "more than one port", name);
	if (selector->port != 0 && selector->iface[0] != '\0')
		return PMD_FAIL(EINVAL, name,
				"iface= already says which port. Use port= with ibdev= only.");
	return 0;
}

int
rdmapmd_args_parse(const char *name, const char *text, const char *more, struct rdmapmd_args *args)
{
	bool seen[RTE_DIM(keys)] = {0};

	*args = (struct rdmapmd_args){
		.max_pinned = UINT64_MAX,
		.mp2mr_size = RDMAPMD_MP2MR_DEFAULT,
		.mr_mempool_reg_en = 1,
		.sq_db_nc = RDMAPMD_UNSET,
		.vf_nl_en = 1,
		.rx_vec_en = 1,
		.tx_vec_en = 1,
		.txq_mpw_en = 1,
		.txq_inline_min = RDMAPMD_UNSET,
		.txq_inline_mpw = RDMAPMD_UNSET,
		.txq_inline_max = RDMAPMD_UNSET,
		.txqs_min_inline = DEFAULT_INLINE_QUEUES,
		.rxq_cqe_comp_en = 1,
		.mprq_log_stride_num = RDMAPMD_UNSET,
		.mprq_log_stride_size = RDMAPMD_UNSET,
		.mprq_max_memcpy_len = DEFAULT_MAX_COPY,
		.rxqs_min_mprq = DEFAULT_STRIDING_QUEUES,
	};
	return parse_list(name, text, args, seen) ?: parse_list(name, more, args, seen) ?: check_selector(name, &args->selector);
}
