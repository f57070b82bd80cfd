# A thin front: scripts/ sets the machine up, and Meson and Ninja build.
#
# SPDX-License-Identifier: GPL-2.0-or-later

BUILD ?= build
SANITIZED = $(BUILD)/sanitized
IN_TREE = $(BUILD)/in-tree
FUZZ_SECONDS = 900
PACKAGES = scripts/build-packages.txt lab/host-packages.txt
PYTEST = HFI_BUILD="$(BUILD)" /usr/bin/python3 -m pytest -p no:cacheprovider
# These replace their QEMUs or run no driver, so coverage cannot follow them.
UNTRACED = test_failures or test_lab or test_pause or test_snapshots or \
	test_repros or test_debugging

.PHONY: all compile demo check lint qtest bench slow-tests coverage clean \
	check-packages driver-tests sanitized fuzz line-coverage in-tree-tests \
	soak package install-tests

all: compile
	@"$(BUILD)/hfi-lab" image

compile:
	@scripts/install-packages $(PACKAGES)
	@scripts/configure "$(BUILD)"
	@ninja -C "$(BUILD)"

demo: all
	@"$(BUILD)/hfi-lab" demo

check: check-packages all sanitized
	@scripts/check "$(BUILD)"

lint: check-packages compile
	@scripts/lint "$(BUILD)"

qtest: compile
	@/usr/bin/meson test -C "$(BUILD)" --print-errorlogs

bench: all
	@"$(BUILD)/hfi-lab" bench

slow-tests: check-packages all
	@$(PYTEST) guest-tests -m slow

driver-tests: check-packages all
	@$(PYTEST) guest-tests -m builds -rP

coverage: check-packages all
	@$(PYTEST) guest-tests --kernel 6.12 --driver-coverage="$(BUILD)" \
		-m 'not builds and not soak and not installs' \
		-k 'not ($(UNTRACED))'

sanitized: check-packages
	@CC=clang scripts/configure "$(SANITIZED)" -Dsanitize=true
	@ninja -C "$(SANITIZED)"

fuzz: sanitized
	@scripts/fuzz "$(SANITIZED)" -max_total_time=$(FUZZ_SECONDS)

line-coverage: sanitized
	@scripts/line-coverage "$(SANITIZED)"

# Meson wants to see the qemu-hfi that own-qemu is about to supply.
in-tree-tests: check-packages all
	@mkdir -p "$(IN_TREE)" && touch "$(IN_TREE)/qemu-hfi"
	@scripts/configure "$(IN_TREE)" -Dplugin=false
	@ninja -C "$(IN_TREE)"
	@scripts/sanitize "$(IN_TREE)" scripts/own-qemu "$(IN_TREE)" --sanitize
	@scripts/sanitize "$(IN_TREE)" scripts/traffic-run "$(IN_TREE)"

soak: check-packages all
	@$(PYTEST) guest-tests -m soak -s

package: compile
	@scripts/install-packages packaging/packages.txt
	@packaging/build-deb "$(BUILD)"

install-tests: check-packages all package
	@$(PYTEST) guest-tests -m installs

check-packages:
	@scripts/install-packages $(PACKAGES) scripts/check-packages.txt

clean:
	rm -rf "$(BUILD)"

.NOTPARALLEL:
