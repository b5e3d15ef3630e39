#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# libfabric's own suite passes its quick set.
# shellcheck source=test/system/harness.sh
. "$(dirname "$0")/harness.sh"

fabric_available || skip "network namespaces are not allowed here"
need_fetched fabtests
unset "${!FI_UET_@}"
exec "$UET_SOURCE/scripts/fabtests"
