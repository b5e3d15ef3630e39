/* SPDX-License-Identifier: BSD-2-Clause */
/* What every subcommand of uet shares: its entry point, its options, and how it gives up. */
#pragma once

#include "common/base.h"

enum uet_exit {
	UET_EXIT_OK,
	UET_EXIT_DEGRADED,
	UET_EXIT_FAILED, /* could not run */
};

struct uet_command {
	const char *name;
	const char *summary;
	const char *description; /* for --help; whole lines */
	/* @argv[0] is the subcommand's name. Returns the exit status. */
	int (*run)(const struct uet_command *command, int argc, char **argv);
};

extern const struct uet_command uet_info_command;
extern const struct uet_command uet_check_command;
extern const struct uet_command uet_top_command;
extern const struct uet_command uet_stat_command;
extern const struct uet_command uet_trace_command;
extern const struct uet_command uet_keygen_command;

/* A long option. Exactly one of the pointers is set, and says what kind of value it takes. */
struct uet_option {
	const char *name;
	const char *value; /* how --help calls the value; NULL for a flag */
	const char *help;
	bool *flag;
	const char **text;
	uint64_t *count, *ns;
	uint64_t least, most; /* of a count or a time */
};

#define UET_JSON_OPTION(path) \
	{ "json", "FILE", "also write JSON to FILE; - for standard output alone", .text = (path) }

/*
 * Stores the options, whose table ends with a row that has no name. Exits after --help or a
 * mistake. @operand names the one argument that must follow them, which is returned; or is NULL.
 */
const char *uet_parse_options(const struct uet_command *command, const struct uet_option *options,
			      const char *operand, int argc, char **argv);

/* Reports the message and exits with UET_EXIT_FAILED. */
[[gnu::format(printf, 1, 2), noreturn]] void uet_die(const char *format, ...);

/* Returns @allocated, or dies if it is NULL. */
[[gnu::returns_nonnull]] void *uet_need(void *allocated);

/* From now on, the first SIGINT or SIGTERM only makes uet_interrupted() true. */
void uet_catch_interrupts(void);
bool uet_interrupted(void);

/* Raises the limit on open files as far as it may go. */
void uet_allow_many_files(void);

static inline struct timespec uet_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / UET_SECOND), (long)(ns % UET_SECOND) };
}

/* Returns early on a signal. */
void uet_sleep_ns(uint64_t ns);
