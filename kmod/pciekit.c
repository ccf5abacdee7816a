// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What pciekit cannot get from sysfs: real error codes, accesses that nothing
 * can split, batches, BARs without mmap, an FLR that never grows into a wider
 * reset, and a claim that ends with its process. Policy stays in user space.
 *
 * Locks nest in this order: sessions_lock, session->lock, claim_lock, the
 * device lock, pci_cfg_access_lock().
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/pci.h>
#include <linux/pm_runtime.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "kmod_uapi.h"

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

/* One open file. */
struct session {
	struct list_head node;	/* in sessions, once attached */
	struct mutex lock;	/* guards all that follows */
	struct pci_dev *pdev;
	bool removed, claimed;
	void __iomem *window;	/* a page of a BAR; outlives a batch if claimed */
	phys_addr_t window_start;
};

static LIST_HEAD(sessions);
static DEFINE_MUTEX(sessions_lock);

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

static int __init parse_targets(const char *list)
{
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

static bool is_target(struct pci_dev *pdev)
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

/* Unlike the IDs, this dword is never all ones on a live function, even a VF. */
static bool responds(struct pci_dev *pdev)
{
	u32 dword;

	return !pci_read_config_dword(pdev, PCI_COMMAND, &dword) && !PCI_POSSIBLE_ERROR(dword);
}

/*
 * As for the config file in sysfs, the function itself is resumed only from
 * D3cold: a resume rewrites registers, ACS among them.
 */
static void hold_power(struct pci_dev *pdev)
{
	pm_runtime_get_sync(pdev->dev.parent);
	pm_runtime_get_noresume(&pdev->dev);
	pm_runtime_barrier(&pdev->dev);
	if (pdev->current_state == PCI_D3cold)
		pm_runtime_resume(&pdev->dev);
}

static void drop_power(struct pci_dev *pdev)
{
	pm_runtime_put(&pdev->dev);
	pm_runtime_put(pdev->dev.parent);
}

static void unmap_window(struct session *s)
{
	if (s->window)
		iounmap(s->window);
	s->window = NULL;
}

/*
 * A claim binds this driver, which does nothing. It has an ID table only while
 * a claim is being made, so loading the module probes no device.
 */
static DEFINE_MUTEX(claim_lock);
static struct session *claimant;
static struct pci_dev *claim_target;

static int claim_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	if (pdev != READ_ONCE(claim_target))
		return -ENODEV;
	claimant->claimed = true;
	return 0;
}

static struct pci_driver claim_driver = {
	.name = KBUILD_MODNAME,
	.probe = claim_probe,
	.driver_managed_dma = true,	/* it does no DMA, so VFIO may use the group */
	.driver.suppress_bind_attrs = true,
};

static int claim(struct session *s)
{
	static const struct pci_device_id any[] = { { PCI_DEVICE(PCI_ANY_ID, PCI_ANY_ID) }, {} };
	int err;

	if (s->claimed)
		return 0;
	if (mutex_lock_killable(&claim_lock))
		return -EINTR;
	claimant = s;
	WRITE_ONCE(claim_target, s->pdev);
	WRITE_ONCE(claim_driver.id_table, any);
	err = device_driver_attach(&claim_driver.driver, &s->pdev->dev);
	WRITE_ONCE(claim_driver.id_table, NULL);
	/* Probes run under the device lock, so none outlasts this. */
	device_lock(&s->pdev->dev);
	WRITE_ONCE(claim_target, NULL);
	device_unlock(&s->pdev->dev);
	mutex_unlock(&claim_lock);

	if (s->claimed)
		return 0;
	/* There is no match when driver_override reserves it for another driver. */
	return !err || err == -ENODEV ? -EBUSY : err;
}

static int release(struct session *s)
{
	unmap_window(s);
	if (s->claimed && !s->removed)
		device_release_driver(&s->pdev->dev);
	s->claimed = false;
	return 0;
}

/* Call it under the device lock. Another file's claim counts as a driver. */
static bool owned_by_another(struct session *s)
{
	return s->pdev->dev.driver && !s->claimed;
}

static int may_write(struct file *file)
{
	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	return security_locked_down(LOCKDOWN_PCI_ACCESS);
}

static u32 ones(const struct pciekit_access *a)
{
	return U32_MAX >> (32 - 8 * a->width);
}

static int check_access(struct pci_dev *pdev, struct pciekit_access *a)
{
	u64 size = pdev->cfg_size;

	if (a->kind > PCIEKIT_UPDATE || (a->width != 1 && a->width != 2 && a->width != 4) ||
	    !IS_ALIGNED(a->offset, a->width) || memchr_inv(a->reserved, 0, sizeof(a->reserved)) ||
	    (a->keep && a->kind != PCIEKIT_UPDATE) || a->keep > ones(a) ||
	    (a->kind != PCIEKIT_READ && a->value > ones(a)))
		return -EINVAL;

	if (a->space != PCIEKIT_CONFIG) {
		if (a->space >= PCI_STD_NUM_BARS)
			return -EINVAL;
		a->space = array_index_nospec(a->space, PCI_STD_NUM_BARS);
		if (!(pci_resource_flags(pdev, a->space) & IORESOURCE_MEM) ||
		    !pdev->resource[a->space].parent)
			return -ENOENT;
		size = pci_resource_len(pdev, a->space);
	}
	return a->offset >= size || a->width > size - a->offset ? -ERANGE : 0;
}

static int config_read(struct pci_dev *pdev, int offset, u8 width, u32 *value)
{
	u16 word;
	u8 byte;
	int err;

	if (width == 4)
		return pcibios_err_to_errno(pci_read_config_dword(pdev, offset, value));
	err = width == 2 ? pci_read_config_word(pdev, offset, &word) :
			   pci_read_config_byte(pdev, offset, &byte);
	*value = width == 2 ? word : byte;
	return pcibios_err_to_errno(err);
}

static int config_access(struct pci_dev *pdev, struct pciekit_access *a)
{
	u32 word = a->value;
	int err;

	if (a->kind != PCIEKIT_WRITE) {
		err = config_read(pdev, a->offset, a->width, &a->value);
		if (err || a->kind == PCIEKIT_READ)
			return err;
		if (a->value == ones(a) && !responds(pdev))
			return -ENODEV;
		word |= a->value & a->keep;
	}
	err = a->width == 4 ? pci_write_config_dword(pdev, a->offset, word) :
	      a->width == 2 ? pci_write_config_word(pdev, a->offset, word) :
			      pci_write_config_byte(pdev, a->offset, word);
	return pcibios_err_to_errno(err);
}

/* An access that a function does not decode is an error that halts some machines. */
static int check_decoding(struct pci_dev *pdev)
{
	struct pci_dev *pf = pci_physfn(pdev);
	u16 control, power = 0;

	if (!responds(pdev))
		return -ENODEV;
	if (pdev->pm_cap)
		pci_read_config_word(pdev, pdev->pm_cap + PCI_PM_CTRL, &power);
	if (power & PCI_PM_CTRL_STATE_MASK)
		return -EIO;
	if (pf == pdev) {
		pci_read_config_word(pdev, PCI_COMMAND, &control);
		return control & PCI_COMMAND_MEMORY ? 0 : -EIO;
	}
	pci_read_config_word(pf, pci_find_ext_capability(pf, PCI_EXT_CAP_ID_SRIOV) + PCI_SRIOV_CTRL,
			     &control);
	return control & PCI_SRIOV_CTRL_MSE ? 0 : -EIO;
}

static int bar_access(struct session *s, struct pciekit_access *a)
{
	phys_addr_t address = pci_resource_start(s->pdev, a->space) + a->offset;
	phys_addr_t start = address - offset_in_page(address);
	u32 word = a->value;
	void __iomem *at;

	if (!s->window || s->window_start != start) {
		unmap_window(s);
		s->window_start = start;
		s->window = ioremap(start, PAGE_SIZE);
		if (!s->window)
			return -ENOMEM;
	}
	at = s->window + offset_in_page(address);

	if (a->kind != PCIEKIT_WRITE) {
		a->value = a->width == 4 ? readl(at) : a->width == 2 ? readw(at) : readb(at);
		if (a->kind == PCIEKIT_READ)
			return 0;
		word |= a->value & a->keep;
	}
	if (a->width == 4)
		writel(word, at);
	else if (a->width == 2)
		writew(word, at);
	else
		writeb(word, at);
	return 0;
}

static int make_accesses(struct session *s, struct pciekit_access *a, struct pciekit_batch *batch)
{
	bool decodes = false;
	int err = 0;

	pci_cfg_access_lock(s->pdev);
	for (; batch->done < batch->count; batch->done++, a++) {
		if (a->space == PCIEKIT_CONFIG) {
			decodes &= a->kind == PCIEKIT_READ;
			err = config_access(s->pdev, a);
		} else {
			err = (decodes ? 0 : check_decoding(s->pdev)) ?: bar_access(s, a);
			decodes = true;
		}
		if (err)
			break;
	}
	pci_cfg_access_unlock(s->pdev);
	return err;
}

/* Call it under the device lock, which keeps drivers off and the BARs in place. */
static int run_batch(struct session *s, struct pciekit_access *a, struct pciekit_batch *batch)
{
	int err, bars = 0;
	u32 i;

	for (i = 0; i < batch->count; i++) {
		err = check_access(s->pdev, &a[i]);
		if (err)
			return err;
		if (a[i].space != PCIEKIT_CONFIG)
			bars |= 1 << a[i].space;
	}
	if (!bars)
		return make_accesses(s, a, batch);

	if (owned_by_another(s) || pci_request_selected_regions(s->pdev, bars, KBUILD_MODNAME))
		return -EBUSY;
	err = make_accesses(s, a, batch);
	/* A mapping that stayed would fix the memory type for the next driver. */
	if (!s->claimed)
		unmap_window(s);
	pci_release_selected_regions(s->pdev, bars);
	return err;
}

static int ioctl_batch(struct file *file, struct pciekit_batch __user *argument)
{
	struct session *s = file->private_data;
	bool writes = false, bars = false;
	struct pciekit_batch batch;
	struct pciekit_access *a;
	int err = 0;
	u32 i;

	if (copy_from_user(&batch, argument, sizeof(batch)) || put_user(0, &argument->done))
		return -EFAULT;
	if (!batch.count || batch.count > PCIEKIT_MAX_BATCH)
		return batch.count ? -E2BIG : -EINVAL;
	a = vmemdup_user(u64_to_user_ptr(batch.accesses), batch.count * sizeof(*a));
	if (IS_ERR(a))
		return PTR_ERR(a);

	for (i = 0; i < batch.count; i++) {
		writes |= a[i].kind != PCIEKIT_READ;
		bars |= a[i].space != PCIEKIT_CONFIG;
	}
	if (writes || bars)
		err = writes ? may_write(file) : security_locked_down(LOCKDOWN_PCI_ACCESS);
	batch.done = 0;
	if (!err) {
		/* Config space alone must not wait for a driver's slow probe. */
		if (bars)
			device_lock(&s->pdev->dev);
		err = run_batch(s, a, &batch);
		if (bars)
			device_unlock(&s->pdev->dev);
	}
	if (put_user(batch.done, &argument->done) ||
	    copy_to_user(u64_to_user_ptr(batch.accesses), a, batch.done * sizeof(*a)))
		err = -EFAULT;
	kvfree(a);
	return err;
}

/* The index of "device_specific" in the PCI core's table of reset methods. */
#define DEVICE_SPECIFIC_RESET 1

static int reset_locked(struct session *s)
{
	struct pci_dev *pdev = s->pdev;
	int err;

	if (owned_by_another(s))
		return -EBUSY;
	/* The probe also fails for a function whose FLR the kernel knows to be broken. */
	if (pci_is_bridge(pdev) || pcie_reset_flr(pdev, PCI_RESET_PROBE) ||
	    memchr(pdev->reset_methods, DEVICE_SPECIFIC_RESET,
		   strnlen(pdev->reset_methods, sizeof(pdev->reset_methods))))
		return -EOPNOTSUPP;
	if (!responds(pdev))
		return -ENODEV;

	err = pci_set_power_state(pdev, PCI_D0) ?: pci_save_state(pdev);
	if (err)
		return err;
	pci_write_config_word(pdev, PCI_COMMAND, PCI_COMMAND_INTX_DISABLE);
	if (pcie_reset_flr(pdev, PCI_RESET_DO_RESET))
		return -ETIMEDOUT;
	pci_restore_state(pdev);
	return 0;
}

static int reset(struct session *s)
{
	int err;

	pm_runtime_resume(&s->pdev->dev);
	pci_dev_lock(s->pdev);
	err = reset_locked(s);
	pci_dev_unlock(s->pdev);
	return err;
}

static int ioctl_attach(struct session *s, struct pciekit_attach __user *argument)
{
	struct pciekit_attach request;
	struct pci_dev *pdev;
	int err = 0;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.version != PCIEKIT_API_VERSION)
		return -EPROTO;
	if (request.reserved || request.domain > INT_MAX)
		return -EINVAL;

	/* Under this lock a function is either not found, or told of its removal. */
	mutex_lock(&sessions_lock);
	pdev = pci_get_domain_bus_and_slot(request.domain, request.bus, request.devfn);
	if (s->pdev) {
		err = -EISCONN;
	} else if (!pdev || !is_target(pdev)) {
		err = pdev ? -ENXIO : -ENODEV;
	} else {
		mutex_lock(&s->lock);
		s->pdev = pci_dev_get(pdev);
		mutex_unlock(&s->lock);
		list_add(&s->node, &sessions);
	}
	mutex_unlock(&sessions_lock);
	pci_dev_put(pdev);
	return err ?: put_user(s->pdev->cfg_size, &argument->config_size);
}

static int dispatch(struct file *file, unsigned int command, unsigned long argument)
{
	switch (command) {
	case PCIEKIT_BATCH:
		return ioctl_batch(file, (void __user *)argument);
	case PCIEKIT_CLAIM:
		if (!(file->f_mode & FMODE_WRITE))
			return -EBADF;
		return argument ? -EINVAL : claim(file->private_data);
	case PCIEKIT_RELEASE:
		return argument ? -EINVAL : release(file->private_data);
	case PCIEKIT_FLR:
		return argument ? -EINVAL : may_write(file) ?: reset(file->private_data);
	}
	return -ENOTTY;
}

static long session_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct session *s = file->private_data;
	int err;

	if (command == PCIEKIT_ATTACH)
		return ioctl_attach(s, (void __user *)argument);
	if (mutex_lock_killable(&s->lock))
		return -EINTR;
	if (!s->pdev || s->removed) {
		err = s->pdev ? -ENODEV : -ENOTCONN;
	} else {
		hold_power(s->pdev);
		err = dispatch(file, command, argument);
		drop_power(s->pdev);
	}
	mutex_unlock(&s->lock);
	return err;
}

static int session_open(struct inode *inode, struct file *file)
{
	struct session *s;

	if (!capable(CAP_SYS_ADMIN) || !capable(CAP_SYS_RAWIO))
		return -EACCES;
	s = kzalloc(sizeof(*s), GFP_KERNEL);
	if (!s)
		return -ENOMEM;
	INIT_LIST_HEAD(&s->node);
	mutex_init(&s->lock);
	file->private_data = s;
	return nonseekable_open(inode, file);
}

static int session_close(struct inode *inode, struct file *file)
{
	struct session *s = file->private_data;

	mutex_lock(&s->lock);
	release(s);
	mutex_unlock(&s->lock);
	mutex_lock(&sessions_lock);
	list_del(&s->node);
	mutex_unlock(&sessions_lock);
	pci_dev_put(s->pdev);
	kfree(s);
	return 0;
}

/* Waits for calls in progress. The PCI core then frees the function's resources. */
static int on_bus_event(struct notifier_block *block, unsigned long event, void *dev)
{
	struct session *s;

	if (event != BUS_NOTIFY_REMOVED_DEVICE)
		return NOTIFY_DONE;
	mutex_lock(&sessions_lock);
	list_for_each_entry(s, &sessions, node) {
		if (&s->pdev->dev != dev)
			continue;
		mutex_lock(&s->lock);
		s->removed = true;
		release(s);
		mutex_unlock(&s->lock);
	}
	mutex_unlock(&sessions_lock);
	return NOTIFY_OK;
}

static struct notifier_block bus_notifier = { .notifier_call = on_bus_event };

static const struct file_operations session_operations = {
	.owner = THIS_MODULE,
	.open = session_open,
	.release = session_close,
	.unlocked_ioctl = session_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &session_operations,
	.mode = 0600,
};

static int __init pciekit_init(void)
{
	int err = parse_targets(targets ?: "") ?: pci_register_driver(&claim_driver);

	if (err)
		goto free_targets;
	err = bus_register_notifier(&pci_bus_type, &bus_notifier);
	if (err)
		goto unregister_driver;
	err = misc_register(&misc);
	if (!err)
		return 0;

	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
unregister_driver:
	pci_unregister_driver(&claim_driver);
free_targets:
	kfree(target_table);
	return err;
}
module_init(pciekit_init);

static void __exit pciekit_exit(void)
{
	misc_deregister(&misc);
	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
	pci_unregister_driver(&claim_driver);
	kfree(target_table);
}
module_exit(pciekit_exit);

MODULE_DESCRIPTION("Config space, BAR access and FLR for chosen PCI functions");
MODULE_LICENSE("Dual MIT/GPL");
