/* SPDX-License-Identifier: BSD-3-Clause */

#include "print.h"

#include "findings.h"

static void
print_field(FILE *file, const char *label, const char *value)
{
	if (value[0] != '\0')
		fprintf(file, "%s%s\n", label, value);
}

static void
print_lines(FILE *file, const char *label, const json_t *lines)
{
	for (size_t i = 0; i < json_array_size(lines); i++)
		print_field(file, label, json_string_value(json_array_get(lines, i)));
}

static void
print_check(FILE *file, const json_t *check)
{
	const json_t *remedy = json_object_get(check, "remedy");
	const char *status = has_status(check, STATUS_FAIL) ? "FAIL" : text_of(check, "status");

	if (json_is_false(json_object_get(check, "tried")) && has_status(check, STATUS_WARN))
		status = "skip";
	fprintf(file, "  %-4s  %s: %s\n", status, text_of(check, "name"), text_of(check, "detail"));
	print_field(file, "        Remedy: ", text_of(remedy, "host"));
	print_field(file, "        Docker: ", text_of(remedy, "docker"));
	print_field(file, "        Kubernetes: ", text_of(remedy, "kubernetes"));
	if (!has_status(check, STATUS_OK))
		print_lines(file, "        Log: ", json_object_get(check, "messages"));
}

static void
print_checks(FILE *file, const json_t *subject)
{
	const json_t *checks = json_object_get(subject, "checks");

	for (size_t i = 0; i < json_array_size(checks); i++)
		print_check(file, json_array_get(checks, i));
}

static void
print_holders(FILE *file, const json_t *holders)
{
	for (size_t i = 0; i < json_array_size(holders); i++) {
		const json_t *holder = json_array_get(holders, i);

		fprintf(file, "  Held by:      %s (process %d), through %s\n",
			text_of(holder, "command"),
			(int)json_integer_value(json_object_get(holder, "pid")),
			json_is_true(json_object_get(holder, "rdmapmd"))
				? "rdmapmd"
				: "other verbs code, such as net_mlx5");
	}
	if (json_array_size(holders) == 0)
		fputs("  Held by:      no process that this user can see\n", file);
}

static void
print_port(FILE *file, const json_t *port)
{
	const json_t *capabilities = json_object_get(port, "capabilities");

	fprintf(file, "\n%s port %d\n", text_of(port, "ibdev"),
		(int)json_integer_value(json_object_get(port, "port")));
	print_field(file, "  Kind:         ", text_of(port, "description"));
	print_field(file, "  Interface:    ", text_of(port, "iface"));
	print_field(file, "  PCI function: ", text_of(port, "pci"));
	print_field(file, "  Device:       ", text_of(port, "device_id"));
	print_field(file, "  Firmware:     ", text_of(port, "firmware"));
	for (size_t i = 0; i < json_array_size(capabilities); i++)
		fprintf(file, "%s%s%s", i == 0 ? "  Capabilities: " : " ",
			json_string_value(json_array_get(capabilities, i)),
			i + 1 == json_array_size(capabilities) ? "\n" : "");
	print_holders(file, json_object_get(port, "holders"));
	print_field(file, "  Use:          --no-pci --vdev ", text_of(port, "vdev"));
	print_checks(file, port);
}

static void
print_section(FILE *file, const char *title, const json_t *subject)
{
	if (subject == NULL)
		return;
	fprintf(file, "\n%s\n", title);
	print_checks(file, subject);
}

void
print_findings(FILE *file, const json_t *findings)
{
	const json_t *programs = json_object_get(findings, "programs");
	const json_t *ports = json_object_get(findings, "ports");
	const json_t *host = json_object_get(findings, "host");
	const json_t *kernel_log = json_object_get(findings, "kernel_log");

	fprintf(file, "rdmapmd %s, %s, %s\n", text_of(host, "rdmapmd"), text_of(host, "dpdk"),
		text_of(host, "kernel"));
	print_checks(file, host);
	for (size_t i = 0; i < json_array_size(programs); i++)
		print_section(file, text_of(json_array_get(programs, i), "path"),
			      json_array_get(programs, i));
	for (size_t i = 0; i < json_array_size(ports); i++)
		print_port(file, json_array_get(ports, i));
	print_section(file, "Self-test", json_object_get(findings, "self_test"));
	print_section(file, "Assumptions about the NIC", json_object_get(findings, "assumptions"));
	print_section(file, "Soak", json_object_get(findings, "soak"));
	print_section(file, "Packet rates", json_object_get(findings, "rates"));
	if (kernel_log != NULL)
		fputs("\nThe kernel's mlx5 messages\n", file);
	print_lines(file, "  ", kernel_log);
}
