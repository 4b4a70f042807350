/* SPDX-License-Identifier: BSD-3-Clause */
#include "args.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>

#include <rte_kvargs.h>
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

struct key {
	const char *name;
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

#define KEY(name, member, parser, ...)                                             \
	{                                                                          \
		name, parser, offsetof(struct rdmapmd_args, member),               \
			RTE_SIZEOF_FIELD(struct rdmapmd_args, member), __VA_ARGS__ \
	}
#define NUMBER(member, min, max) KEY(#member, member, parse_number, min, max)

static const struct key keys[] = {
	KEY("iface", selector.iface, parse_name, 0, 0),
	KEY("pci", selector.pci, parse_pci, 0, 0),
	KEY("ibdev", selector.ibdev, parse_name, 0, 0),
	KEY("port", selector.port, parse_number, 1, UINT16_MAX),
	KEY("mac", mac, parse_mac, 0, 0),
	KEY("ip", claims.ip, parse_ip, 0, 0),
	KEY("udp", claims.udp, parse_ports, 0, 0),
	KEY("tcp", claims.tcp, parse_ports, 0, 0),
	NUMBER(copy, 0, 1),
	NUMBER(exclusive, 0, 1),
	NUMBER(lacp_by_user, 0, 1),
	NUMBER(keep_flows, 0, 1),
	KEY("driver_name", named_mlx5, parse_driver_name, 0, 0),
	NUMBER(pin_all_pools, 0, 1),
	NUMBER(sq_db_nc, 0, 2),
	NUMBER(rxq_pkt_pad_en, 0, 1),
	KEY("max_pinned", max_pinned, parse_budget, 0, 0),
	NUMBER(mp2mr_size, 1, RDMAPMD_MP2MR_MAX),
	NUMBER(mr_mempool_reg_en, 0, 1),
	NUMBER(rx_vec_en, 0, 1),
	NUMBER(tx_vec_en, 0, 1),
	NUMBER(txq_mpw_en, 0, 1),
	NUMBER(txq_inline_min, 0, HW_MAX_TSO_HEADER),
	NUMBER(txq_inline_mpw, 0, HW_MAX_INLINE),
	NUMBER(txq_inline_max, 0, UINT16_MAX),
	NUMBER(txqs_min_inline, 0, UINT16_MAX),
	NUMBER(rxq_cqe_comp_en, 0, 4),
	NUMBER(mprq_en, 0, 1),
	NUMBER(mprq_log_stride_num, 3, 13),
	NUMBER(mprq_log_stride_size, 6, 13),
	NUMBER(mprq_max_memcpy_len, 0, UINT16_MAX),
	NUMBER(rxqs_min_mprq, 0, UINT16_MAX),
};

static_assert(RTE_DIM(keys) <= 32, "each key has a bit that says it was seen");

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
	   uint32_t *seen)
{
	const struct rdmapmd_args before = *args;
	const struct key *key = keys;
	const char *expected;

	while (key < keys + RTE_DIM(keys) && strcmp(key->name, word) != 0)
		key++;
	if (key == keys + RTE_DIM(keys))
		return PMD_FAIL(EINVAL, name, "unknown devarg \"%s\". Use these: %s", word,
				RDMAPMD_ARGS_HELP);
	if (*value == '\0')
		return PMD_FAIL(EINVAL, name, "devarg %s has no value. Write %s=VALUE.", word,
				word);
	expected = key->parse(key, value, RTE_PTR_ADD(args, key->offset));
	if (expected != NULL && key->max != 0)
		return PMD_FAIL(EINVAL, name, "%s=%s is invalid. Give %s from %u to %u.", word,
				value, expected, key->min, key->max);
	if (expected != NULL)
		return PMD_FAIL(EINVAL, name, "%s=%s is invalid. Give %s.", word, value, expected);
	if (key->parse == parse_ip || key->parse == parse_ports)
		return 0;
	if ((*seen & RTE_BIT32(key - keys)) &&
	    memcmp((const char *)&before + key->offset, (char *)args + key->offset, key->size) != 0)
		return PMD_FAIL(EINVAL, name,
				"devarg %s is given twice, with different values. Give it once.",
				word);
	*seen |= RTE_BIT32(key - keys);
	return 0;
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
rdmapmd_args_parse(const char *name, const char *text, struct rdmapmd_args *args)
{
	struct rte_kvargs *list;
	uint32_t seen = 0;
	int ret = 0;

	*args = (struct rdmapmd_args){
		.max_pinned = UINT64_MAX,
		.mp2mr_size = RDMAPMD_MP2MR_DEFAULT,
		.mr_mempool_reg_en = 1,
		.sq_db_nc = RDMAPMD_UNSET,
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
	errno = 0;
	list = rte_kvargs_parse(text != NULL ? text : "", NULL);
	if (list == NULL && errno == ENOMEM)
		return PMD_NO_MEMORY(name, "the devargs");
	if (list == NULL)
		return PMD_FAIL(EINVAL, name,
				"cannot parse the devargs \"%s\". Write key=value,key=value, with "
				"32 keys at most.",
				text);
	for (unsigned int i = 0; i < list->count && ret == 0; i++) {
		const char *word = trim(list->pairs[i].key);
		const char *value = list->pairs[i].value != NULL ? trim(list->pairs[i].value) : "";

		if (*word != '\0' || *value != '\0')
			ret = parse_pair(name, word, value, args, &seen);
	}
	rte_kvargs_free(list);
	return ret != 0 ? ret : check_selector(name, &args->selector);
}
