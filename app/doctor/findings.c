/* SPDX-License-Identifier: BSD-3-Clause */

/* Recording checks, and printing them for people. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "doctor.h"

static const char *const status_names[] = {"ok", "warn", "fail"};

json_t *
json_text(const char *text)
{
	json_t *string = json_string(text);
	char *plain = string == NULL ? strdupa(text) : NULL;

	for (char *at = plain; at != NULL && *at != '\0'; at++)
		if ((unsigned char)*at >= 0x80)
			*at = '?';
	if (text[0] != '\0')
		return string != NULL ? string : json_string(plain);
	json_decref(string);
	return NULL;
}

bool
found(json_t *subject, const char *name, enum status status, const struct remedy *remedy,
      const char *format, ...)
{
	va_list arguments;
	char detail[512];
	json_t *check;

	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	check = json_pack("{ss ss so?}", "name", name, "status", status_names[status], "detail",
			  json_text(detail));
	if (status != STATUS_OK && remedy != NULL)
		json_object_set_new(check, "remedy",
				    json_pack("{so ss* ss*}", "host", json_text(remedy->host),
					      "docker", remedy->docker, "kubernetes",
					      remedy->kubernetes));
	json_array_append_new(json_object_get(subject, "checks"), check);
	return status != STATUS_FAIL;
}

static const char *
text(const json_t *object, const char *key)
{
	const char *value = json_string_value(json_object_get(object, key));

	return value != NULL ? value : "";
}

bool
has_failure(const json_t *subject)
{
	const json_t *checks = json_object_get(subject, "checks");

	for (size_t i = 0; i < json_array_size(checks); i++)
		if (strcmp(text(json_array_get(checks, i), "status"), "fail") == 0)
			return true;
	return false;
}

struct size_text
size_text(uint64_t bytes)
{
	static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	struct size_text size;
	double value = bytes;
	int unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(size.text, sizeof(size.text), "%.4g %s", value, units[unit]);
	return size;
}

static void
print_field(const char *indent, const char *label, const char *value)
{
	if (value[0] != '\0')
		printf("%s%s%s\n", indent, label, value);
}

static void
print_checks(const json_t *subject)
{
	const json_t *checks = json_object_get(subject, "checks");

	for (size_t i = 0; i < json_array_size(checks); i++) {
		const json_t *check = json_array_get(checks, i);
		const json_t *remedy = json_object_get(check, "remedy");
		const char *status = text(check, "status");

		printf("  %-4s  %s: %s\n", strcmp(status, "fail") == 0 ? "FAIL" : status,
		       text(check, "name"), text(check, "detail"));
		print_field("        ", "Remedy: ", text(remedy, "host"));
		print_field("        ", "Docker: ", text(remedy, "docker"));
		print_field("        ", "Kubernetes: ", text(remedy, "kubernetes"));
	}
}

static void
print_port(const json_t *port)
{
	const json_t *capabilities = json_object_get(port, "capabilities");

	printf("\n%s port %d\n", text(port, "ibdev"),
	       (int)json_integer_value(json_object_get(port, "port")));
	print_field("  ", "Kind:         ", text(port, "description"));
	print_field("  ", "Interface:    ", text(port, "iface"));
	print_field("  ", "PCI function: ", text(port, "pci"));
	print_field("  ", "Device:       ", text(port, "device_id"));
	print_field("  ", "Firmware:     ", text(port, "firmware"));
	for (size_t i = 0; i < json_array_size(capabilities); i++)
		printf("%s%s%s", i == 0 ? "  Capabilities: " : " ",
		       json_string_value(json_array_get(capabilities, i)),
		       i + 1 == json_array_size(capabilities) ? "\n" : "");
	print_field("  ", "Use:          --no-pci --vdev ", text(port, "vdev"));
	print_checks(port);
}

void
print_report(const json_t *report)
{
	const json_t *ports = json_object_get(report, "ports");
	const json_t *host = json_object_get(report, "host");
	const json_t *self_test = json_object_get(report, "self_test");

	printf("rdmapmd %s, %s, %s\n", text(host, "rdmapmd"), text(host, "dpdk"),
	       text(host, "kernel"));
	print_checks(host);
	for (size_t i = 0; i < json_array_size(ports); i++)
		print_port(json_array_get(ports, i));
	if (self_test != NULL) {
		printf("\nSelf-test\n");
		print_checks(self_test);
	}
	printf("\n%s\n", json_is_true(json_object_get(report, "ready")) ? "Ready." : "Not ready.");
}
