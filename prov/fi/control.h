/* SPDX-License-Identifier: BSD-2-Clause */
/* The extension by which an application ends its operations early, and asks after a peer. */
#pragma once

#include <rdma/fi_ext_uet.h>

extern struct fi_uet_control_ops uet_control_ops;
