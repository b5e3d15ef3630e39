/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/command.h"

#include "common/parse.h"
#include "tools/output.h"

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>

#define OPTIONS_MAX 16
#define FIRST_OPTION 256 /* beyond the characters that getopt returns */

static atomic_bool interrupted;

void uet_die(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	uet_print(stderr, UET_PLAIN, "uet: %s\n", message);
	exit(UET_EXIT_FAILED);
}

void *uet_need(void *allocated)
{
	if (!allocated)
		uet_die("out of memory");
	return allocated;
}

static void note_interrupt(int signal)
{
	interrupted = true;
}

void uet_catch_interrupts(void)
{
	struct sigaction action = { .sa_handler = note_interrupt, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, nullptr);
	sigaction(SIGTERM, &action, nullptr);
}

bool uet_interrupted(void)
{
	return interrupted;
}

void uet_sleep_ns(uint64_t ns)
{
	struct timespec time = uet_timespec(ns);

	nanosleep(&time, nullptr);
}

void uet_allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void show_help(const struct uet_command *command, const struct uet_option *options,
		      const char *operand)
{
	printf("usage: uet %s [OPTION...]%s%s\n\n%s\n", command->name, operand ? " " : "",
	       operand ?: "", command->description);
	for (const struct uet_option *option = options; option->name; option++)
		printf("  %-24s %s\n",
		       uet_format("--%s %s", option->name, option->value ?: "").text, option->help);
	printf("  %-24s %s\n", "--help", "show this help");
}

static void store_number(const struct uet_option *option, const char *text)
{
	uint64_t *number = option->count ?: option->ns;

	if ((option->count ? uet_parse_count : uet_parse_ns)(text, number) &&
	    *number >= option->least && *number <= option->most)
		return;
	if (option->count)
		uet_die("--%s \"%s\" is not valid; allowed: %" PRIu64 " to %" PRIu64, option->name,
			text, option->least, option->most);
	uet_die("--%s \"%s\" is not valid; allowed: a time from %s to %s", option->name, text,
		uet_format_ns((double)option->least).text,
		uet_format_ns((double)option->most).text);
}

static void store(const struct uet_option *option, const char *text)
{
	if (option->flag)
		*option->flag = true;
	else if (option->text)
		*option->text = text;
	else
		store_number(option, text);
}

const char *uet_parse_options(const struct uet_command *command, const struct uet_option *options,
			      const char *operand, int argc, char **argv)
{
	struct option known[OPTIONS_MAX + 2] = { { "help", no_argument, nullptr, 'h' } };
	int found;

	for (int i = 0; i < OPTIONS_MAX && options[i].name; i++)
		known[1 + i] = (struct option){ options[i].name,
						options[i].value ? required_argument : no_argument,
						nullptr, FIRST_OPTION + i };
	while ((found = getopt_long(argc, argv, ":h", known, nullptr)) != -1) {
		if (found == 'h') {
			show_help(command, options, operand);
			exit(UET_EXIT_OK);
		}
		if (found == ':')
			uet_die("%s needs a value", argv[optind - 1]);
		if (found == '?')
			uet_die("%s is not an option; see uet %s --help", argv[optind - 1],
				command->name);
		store(&options[found - FIRST_OPTION], optarg);
	}
	if (operand && optind == argc)
		uet_die("%s is missing; see uet %s --help", operand, command->name);
	if (optind + (operand != nullptr) < argc)
		uet_die("\"%s\" is one argument too many; see uet %s --help", argv[argc - 1],
			command->name);
	return argv[optind];
}
