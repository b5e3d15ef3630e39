/* SPDX-License-Identifier: BSD-2-Clause */
/* Text for people, and files for programs. Names from outside never reach a terminal as control. */
#pragma once

#include "tools/json.h"

#include <stdio.h>

enum uet_style {
	UET_PLAIN,
	UET_BOLD,
	UET_GOOD,
	UET_BAD,
};

struct uet_text {
	char text[512];
};

[[gnu::format(printf, 1, 2)]] struct uet_text uet_format(const char *format, ...);
/* "1.25 Gb/s" and "310 us"; each gives "-" for 0. */
struct uet_text uet_format_rate(double bits_per_s);
struct uet_text uet_format_ns(double ns);

bool uet_is_terminal(FILE *out);

/* Uses @style only on a terminal, and writes a question mark for each control character. */
[[gnu::format(printf, 3, 4)]] void uet_print(FILE *out, enum uet_style style, const char *format,
					     ...);

/* Draws a bar on standard error, if that is a terminal. A @total of 0 wipes it. */
void uet_show_progress(const char *label, size_t done, size_t total);

/* Empty when zeroed. The first row is the heading. */
struct uet_table {
	json_t *rows;
	size_t width; /* unless 0, the columns that would go beyond it are left out */
};

/* Tabs separate the cells. */
[[gnu::format(printf, 3, 4)]] void uet_table_add(struct uet_table *table, enum uet_style style,
						 const char *format, ...);
/* Prints the table to standard output, and empties it. */
void uet_table_print(struct uet_table *table);

/* A file that takes the place of any earlier one only when it is whole. Failures are fatal. */
struct uet_file {
	FILE *stream;
	const char *path; /* "-" is standard output */
	char *draft;	  /* NULL where we write in place */
};

/* Dies now, rather than after the work, if @path cannot be written. It may be NULL. */
void uet_file_check(const char *path);
/* Also dies if the two are the same. */
void uet_file_check_both(const char *first, const char *second);
struct uet_file uet_file_create(const char *path);
/* For its owner alone, whatever the mode of a file that it replaces. */
struct uet_file uet_file_create_private(const char *path);
void uet_file_commit(struct uet_file *file);

/* Does nothing if @path is NULL. */
void uet_write_json(const char *path, const json_t *json);

/* Whether @path, which may be NULL, takes standard output away from the text for people. */
bool uet_is_stdout(const char *path);
