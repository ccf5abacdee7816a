// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The parameter that names the functions which the module serves. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/slab.h>

#include "pciekit.h"

static char *targets;
module_param(targets, charp, 0444);
MODULE_PARM_DESC(targets, "Functions to serve, such as 0000:3b:00.0,10de:2330");

/* Either an address, or a vendor and a device. */
struct target {
	bool by_id;
	u32 domain, bus, slot, function, vendor, device;
};

static struct target *target_table;
static unsigned int target_count;

/* Takes a hexadecimal number up to @end. The last one ends at no separator. */
static bool take_hex(char **text, const char *end, u32 max, u32 *value)
{
	char *digits = strsep(text, end);

	return digits && !kstrtou32(digits, 16, value) && *value <= max;
}

static bool parse_target(char *text, struct target *t)
{
	t->by_id = !strchr(text, '.');
	if (t->by_id)
		return strlen(text) == strlen("vvvv:dddd") &&
		       take_hex(&text, ":", 0xffff, &t->vendor) &&
		       take_hex(&text, "", 0xffff, &t->device);

	return take_hex(&text, ":", INT_MAX, &t->domain) &&
	       take_hex(&text, ":", 0xff, &t->bus) &&
	       take_hex(&text, ".", 0x1f, &t->slot) &&
	       take_hex(&text, "", 7, &t->function);
}

int __init pciekit_parse_targets(void)
{
	const char *list = targets ?: "";
	char *copy = kstrdup(list, GFP_KERNEL), *rest = copy, *entry;
	char scratch[32];

	/* No entry that parses is shorter than "0:0:0.0" and a comma. */
	target_table = kcalloc(strlen(list) / 8 + 2, sizeof(*target_table), GFP_KERNEL);
	if (!copy || !target_table) {
		kfree(copy);
		return -ENOMEM;
	}
	while ((entry = strsep(&rest, ","))) {
		entry = strim(entry);
		if (strscpy(scratch, entry, sizeof(scratch)) > 0 &&
		    parse_target(scratch, &target_table[target_count]))
			target_count++;
		else if (*entry)
			pr_notice("ignoring target '%s': not domain:bus:device.function or vendor:device\n",
				  entry);
	}
	kfree(copy);
	return 0;
}

void pciekit_free_targets(void)
{
	kfree(target_table);
}

bool pciekit_is_target(struct pci_dev *pdev)
{
	const struct target *t;

	for (t = target_table; t < target_table + target_count; t++) {
		if (t->by_id ? t->vendor == pdev->vendor && t->device == pdev->device :
			       t->domain == pci_domain_nr(pdev->bus) &&
			       t->bus == pdev->bus->number &&
			       PCI_DEVFN(t->slot, t->function) == pdev->devfn)
			return true;
	}
	return false;
}
