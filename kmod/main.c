// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What pciekit cannot get from sysfs: real error codes, accesses that nothing
 * can split, batches, BARs without mmap, an FLR that never grows into a wider
 * reset, and a claim that ends with its process. Policy stays in user space.
 *
 * This file holds the life of an open file: attaching, claiming, resetting and
 * removal.
 *
 * Locks nest in this order: sessions_lock, session->lock, claim_lock, the
 * device lock, pci_cfg_access_lock().
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "pciekit.h"

static LIST_HEAD(sessions);
static DEFINE_MUTEX(sessions_lock);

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
	} else if (!pdev || !pciekit_is_target(pdev)) {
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
		return pciekit_ioctl_batch(file, (void __user *)argument);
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
	int err = pciekit_parse_targets() ?: pci_register_driver(&claim_driver);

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
	pciekit_free_targets();
	return err;
}
module_init(pciekit_init);

static void __exit pciekit_exit(void)
{
	misc_deregister(&misc);
	bus_unregister_notifier(&pci_bus_type, &bus_notifier);
	pci_unregister_driver(&claim_driver);
	pciekit_free_targets();
}
module_exit(pciekit_exit);

MODULE_DESCRIPTION("Config space, BAR access and FLR for chosen PCI functions");
MODULE_LICENSE("Dual MIT/GPL");
