// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A batch of accesses to config space and BARs: all are checked, then made. */
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "pciekit.h"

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

int pciekit_ioctl_batch(struct file *file, struct pciekit_batch __user *argument)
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
