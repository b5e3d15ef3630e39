/* SPDX-License-Identifier: BSD-2-Clause */
/* The extension that sends datagrams on chosen paths. */
#pragma once

#include <rdma/fi_ext_uet.h>

extern struct fi_uet_path_ops uet_path_ops;
