/* SPDX-License-Identifier: BSD-2-Clause */
/* What the user can set through FI_UET_* variables. */
#pragma once

#include "common/iface.h"

#define UET_PAYLOAD_MIN 1024
#define UET_PAYLOAD_MAX 8192
#define UET_PAYLOAD_STEP 128
#define UET_PATHS_MAX 256

enum uet_backend {
	UET_BACKEND_UDP,
	UET_BACKEND_DPDK,
	UET_BACKEND_VERBS,
	UET_BACKEND_COUNT,
};

enum uet_cc_kind {
	UET_CC_NSCC,
	UET_CC_RCCC,
	UET_CC_FALCON,
	UET_CC_COUNT,
};

/* In the order in which FI_UET_DSCP lists them. */
enum uet_class {
	UET_CLASS_DATA,
	UET_CLASS_CONTROL,
	UET_CLASS_TRIMMED,
	UET_CLASS_TRIMMED_LAST_HOP,
	UET_CLASS_COUNT,
};

#define UET_DSCP_MAX 63
#define UET_DSCP_NONE 0xff

/* Strings are NULL when unset. */
struct uet_settings {
	char *iface;				      /* names and subnets, separated by commas */
	enum uet_backend backends[UET_BACKEND_COUNT]; /* in order of preference */
	size_t backend_count;
	uint16_t first_port, last_port; /* both 0 for ephemeral ports */
	uint32_t payload_bytes;		/* 0 to follow the route's MTU */
	uint32_t paths;			/* 1 to UET_PATHS_MAX; 64 by default */
	enum uet_cc_kind cc;
	uint8_t dscp[UET_CLASS_COUNT]; /* UET_DSCP_NONE where none was given */
	uint64_t timeout_ns;
	uint32_t job_id; /* 24 bits */
	bool shm;
	char *key_file; /* an absolute path */
	bool crc;
	char *dpdk_args, *dpdk_devices;
	struct uet_iface dpdk_iface;  /* this rank's, unknown to the kernel; nameless if unset */
	struct in6_addr dpdk_gateway; /* unspecified if there is none */
	char *stats_file;
};

/* One row of the table from which parsing and help come, and which the manual must match. */
struct uet_setting {
	const char *name; /* what follows FI_UET_ */
	const char *meaning;
	const char *allowed;
	const char *if_unset;
	bool if_unset_is_value; /* rather than a description */
	bool refuses_empty;	/* as from a shell variable that was never set */
	/* Takes a trimmed, non-empty value that it may change. Returns 0, -EINVAL or -ENOMEM. */
	int (*parse)(struct uet_settings *settings, char *text);
};

/* Ends with a row that has no name. */
extern const struct uet_setting uet_setting_table[];

/*
 * Fills in @settings from @lookup, which returns the value for a row's name or NULL. Returns 0, or
 * a negative errno after reporting every bad value.
 */
[[nodiscard]] int uet_settings_load(struct uet_settings *settings,
				    const char *(*lookup)(const char *name));
void uet_settings_fini(struct uet_settings *settings);

/* As uet_iface_list(), for the interfaces that endpoints may be opened on. */
[[nodiscard]] int uet_settings_ifaces(const struct uet_settings *settings,
				      struct uet_iface **ifaces);
