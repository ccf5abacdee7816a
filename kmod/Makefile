# SPDX-License-Identifier: GPL-2.0 OR MIT
KDIR ?= /lib/modules/$(shell uname -r)/build
VERSION_OF_MODULE := $(shell sed -n 's/^PACKAGE_VERSION=//p' dkms.conf)

.PHONY: modules clean install-dkms
modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@

# Copies the sources to where `dkms install` looks for them.
install-dkms:
	install -D -m 644 -t $(DESTDIR)/usr/src/pciekit-$(VERSION_OF_MODULE) \
		Kbuild Makefile dkms.conf main.c batch.c targets.c pciekit.h \
		../include/pciekit/backend/kmod_uapi.h
