/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/pciekit, shared by the kernel module and its users.
 *
 * An open file is attached to one function. Every structure has the same
 * layout for 32-bit and 64-bit programs, and reserved fields must be zero.
 * docs/kernel-module.md lists the errors.
 */
#ifndef PCIEKIT_KMOD_UAPI_H
#define PCIEKIT_KMOD_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PCIEKIT_API_VERSION	1

/* Enough to read all of config space in one call. */
#define PCIEKIT_MAX_BATCH	1024

/* NOLINTBEGIN(readability-identifier-naming): the kernel's style holds here. */
struct pciekit_attach {
	__u32 version;		/* in: PCIEKIT_API_VERSION */
	__u32 domain;		/* in */
	__u8 bus;		/* in */
	__u8 devfn;		/* in */
	__u16 reserved;
	__u32 config_size;	/* out: 256 or 4096 */
};

/* Values of pciekit_access.kind. */
#define PCIEKIT_READ		0	/* value = register */
#define PCIEKIT_WRITE		1	/* register = value */
#define PCIEKIT_UPDATE		2	/* register = (register & keep) | value */

/* The value of pciekit_access.space that is not the index of a BAR. */
#define PCIEKIT_CONFIG		0xff

struct pciekit_access {
	__aligned_u64 offset;	/* a multiple of the width */
	__u32 value;		/* a read or an update leaves the word read here */
	__u32 keep;		/* zero, except in an update */
	__u8 kind;
	__u8 space;
	__u8 width;		/* 1, 2 or 4 bytes */
	__u8 reserved[5];
};

/*
 * All the accesses are checked before the first is made. They are then made
 * in order, and no other config access from user space comes between them.
 */
struct pciekit_batch {
	__aligned_u64 accesses;	/* in: the address of the first */
	__u32 count;		/* in: 1 to PCIEKIT_MAX_BATCH */
	__u32 done;		/* out: how many were made, even on failure */
};

/* NOLINTEND(readability-identifier-naming) */

#define PCIEKIT_IOCTL_TYPE	0xc7

#define PCIEKIT_ATTACH	_IOWR(PCIEKIT_IOCTL_TYPE, 0, struct pciekit_attach)
#define PCIEKIT_BATCH	_IOWR(PCIEKIT_IOCTL_TYPE, 1, struct pciekit_batch)
/* These three take the argument 0. */
#define PCIEKIT_CLAIM	_IO(PCIEKIT_IOCTL_TYPE, 2)
#define PCIEKIT_RELEASE	_IO(PCIEKIT_IOCTL_TYPE, 3)
#define PCIEKIT_FLR	_IO(PCIEKIT_IOCTL_TYPE, 4)

#endif /* PCIEKIT_KMOD_UAPI_H */
