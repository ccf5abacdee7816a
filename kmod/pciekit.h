/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the module's files share. */
#ifndef PCIEKIT_H
#define PCIEKIT_H

#include <linux/fs.h>
#include <linux/io.h>
#include <linux/pci.h>
#include <linux/security.h>

#include "kmod_uapi.h"

/* One open file. */
struct session {
	struct list_head node;	/* in sessions, once attached */
	struct mutex lock;	/* guards all that follows */
	struct pci_dev *pdev;
	bool removed, claimed;
	void __iomem *window;	/* a page of a BAR; outlives a batch if claimed */
	phys_addr_t window_start;
};

/* Unlike the IDs, this dword is never all ones on a live function, even a VF. */
static inline bool responds(struct pci_dev *pdev)
{
	u32 dword;

	return !pci_read_config_dword(pdev, PCI_COMMAND, &dword) && !PCI_POSSIBLE_ERROR(dword);
}

static inline void unmap_window(struct session *s)
{
	if (s->window)
		iounmap(s->window);
	s->window = NULL;
}

/* Call it under the device lock. Another file's claim counts as a driver. */
static inline bool owned_by_another(struct session *s)
{
	return s->pdev->dev.driver && !s->claimed;
}

static inline int may_write(struct file *file)
{
	if (!(file->f_mode & FMODE_WRITE))
		return -EBADF;
	return security_locked_down(LOCKDOWN_PCI_ACCESS);
}

/* targets.c */
int __init pciekit_parse_targets(void);
void pciekit_free_targets(void);
bool pciekit_is_target(struct pci_dev *pdev);

/* batch.c */
int pciekit_ioctl_batch(struct file *file, struct pciekit_batch __user *argument);

#endif
