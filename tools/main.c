/* SPDX-License-Identifier: BSD-2-Clause */
/* The uet command: finds the subcommand and runs it. */
#include "tools/command.h"
#include "tools/output.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const struct uet_command *const commands[] = {
	&uet_info_command, &uet_check_command, &uet_top_command,
	&uet_stat_command, &uet_trace_command, &uet_keygen_command,
};

static void show_usage(FILE *out)
{
	fputs("usage: uet COMMAND [OPTION...]\n\n", out);
	for (size_t i = 0; i < UET_ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nuet COMMAND --help tells more, and uet --version gives the release.\n", out);
}

static void *allocate(size_t size)
{
	return uet_need(malloc(size));
}

static int run(int argc, char **argv)
{
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
		show_usage(stdout);
		return UET_EXIT_OK;
	}
	if (!strcmp(argv[0], "--version")) {
		puts(PACKAGE_STRING);
		return UET_EXIT_OK;
	}
	for (size_t i = 0; i < UET_ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[0], commands[i]->name))
			return commands[i]->run(commands[i], argc, argv);
	uet_die("\"%s\" is not a command; see uet --help", argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		show_usage(stderr);
		return UET_EXIT_FAILED;
	}
	/* Whatever the user's locale, what we write is UTF-8. */
	setlocale(LC_CTYPE, "C.UTF-8");
	json_set_alloc_funcs(allocate, free);
	status = run(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		uet_die("cannot write to standard output: %m");
	return status;
}
