/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/output.h"

#include "tools/command.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#define COLUMNS_MAX 16
#define COLUMN_GAP 2
#define BAR_WIDTH 30

struct uet_text uet_format(const char *format, ...)
{
	struct uet_text result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

static struct uet_text format_scaled(double value, const char *const units[4])
{
	size_t unit = 0;

	if (value <= 0)
		return uet_format("-");
	for (; value >= 999.5 && unit < 3; unit++)
		value /= 1000;
	return uet_format(value < 999.5 ? "%.3g %s" : "%.0f %s", value, units[unit]);
}

struct uet_text uet_format_rate(double bits_per_s)
{
	return format_scaled(bits_per_s, (const char *[]){ "b/s", "kb/s", "Mb/s", "Gb/s" });
}

struct uet_text uet_format_ns(double ns)
{
	return format_scaled(ns, (const char *[]){ "ns", "us", "ms", "s" });
}

/* Returns the width of the first @len bytes of @text, and writes them unless @out is NULL. */
static int put_text(FILE *out, const char *text, size_t len)
{
	int width = 0;

	for (size_t used; len; text += used, len -= used) {
		wchar_t character = 0;
		bool printable;

		used = mbrtowc(&character, text, len, &(mbstate_t){});
		printable = used <= len && (iswprint(character) || character == '\n');
		if (used > len)
			used = 1;
		width += printable ? wcwidth(character) : 1;
		if (out)
			fwrite(printable ? text : "?", 1, printable ? used : 1, out);
	}
	return width;
}

bool uet_is_terminal(FILE *out)
{
	return isatty(fileno(out)) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

static void set_style(FILE *out, enum uet_style style)
{
	static const char *const codes[] = {
		[UET_PLAIN] = "0", [UET_BOLD] = "1", [UET_GOOD] = "32", [UET_BAD] = "31"
	};

	if (uet_is_terminal(out) && !*(getenv("NO_COLOR") ?: ""))
		fprintf(out, "\033[%sm", codes[style]);
}

[[gnu::format(printf, 1, 0)]] static char *format_all(const char *format, va_list args)
{
	char *text;

	return uet_need(vasprintf(&text, format, args) < 0 ? nullptr : text);
}

void uet_print(FILE *out, enum uet_style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_all(format, args);
	va_end(args);
	if (style)
		set_style(out, style);
	put_text(out, text, strlen(text));
	if (style)
		set_style(out, UET_PLAIN);
	free(text);
}

void uet_show_progress(const char *label, size_t done, size_t total)
{
	char bar[BAR_WIDTH + 1] = "";

	if (!uet_is_terminal(stderr))
		return;
	fputs("\r\033[K", stderr);
	if (!total)
		return;
	memset(bar, '#', BAR_WIDTH * MIN(done, total) / total);
	uet_print(stderr, UET_PLAIN, "[%-*s] %s", BAR_WIDTH, bar, label);
}

void uet_table_add(struct uet_table *table, enum uet_style style, const char *format, ...)
{
	va_list args;
	char *cells;

	va_start(args, format);
	cells = format_all(format, args);
	va_end(args);
	if (!table->rows)
		table->rows = json_array();
	json_array_append_new(table->rows, json_pack("{si so}", "style", style, "cells",
						     json_string_nocheck(cells)));
	free(cells);
}

/* Widens @widths to fit the first @count of @cells, and prints them unless @out is NULL. */
static void put_row(FILE *out, const char *cells, int widths[COLUMNS_MAX], size_t count)
{
	for (size_t column = 0;; column++) {
		size_t len = strcspn(cells, "\t");
		int width = put_text(out, cells, len);

		widths[column] = MAX(widths[column], width);
		if (!cells[len] || column + 1 == count)
			return;
		if (out)
			fprintf(out, "%*s", widths[column] - width + COLUMN_GAP, "");
		cells += len + 1;
	}
}

static size_t columns_within(size_t width, const int widths[COLUMNS_MAX])
{
	size_t count = 1, used = widths[0];

	for (; count < COLUMNS_MAX; count++) {
		used += COLUMN_GAP + widths[count];
		if (used > width)
			break;
	}
	return count;
}

void uet_table_print(struct uet_table *table)
{
	int widths[COLUMNS_MAX] = {};
	size_t count;

	uet_json_for_each (row, table->rows)
		put_row(nullptr, uet_json_text(row, "cells"), widths, COLUMNS_MAX);
	count = columns_within(table->width ?: SIZE_MAX, widths);
	uet_json_for_each (row, table->rows) {
		set_style(stdout, (enum uet_style)uet_json_count(row, "style"));
		put_row(stdout, uet_json_text(row, "cells"), widths, count);
		set_style(stdout, UET_PLAIN);
		putchar('\n');
	}
	json_decref(table->rows);
	table->rows = nullptr;
}

bool uet_is_stdout(const char *path)
{
	return path && !strcmp(path, "-");
}

[[noreturn]] static void die_unwritable(const char *path)
{
	uet_die("cannot write %s: %m", path);
}

void uet_file_check(const char *path)
{
	struct stat status;
	char *copy;

	if (!path || uet_is_stdout(path))
		return;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		uet_die("cannot write %s: it is a directory", path);
	copy = uet_need(strdup(path));
	if (access(path, W_OK) && (errno != ENOENT || !*path || access(dirname(copy), W_OK)))
		die_unwritable(path);
	free(copy);
}

void uet_file_check_both(const char *first, const char *second)
{
	if (first && second && !strcmp(first, second))
		uet_die("two outputs cannot both go to %s",
			uet_is_stdout(first) ? "standard output" : first);
	uet_file_check(first);
	uet_file_check(second);
}

/* A file that is replaced hands on its mode, so far as @allowed goes. */
static struct uet_file create(const char *path, mode_t allowed)
{
	struct uet_file file = { .stream = stdout, .path = path };
	struct stat status;
	bool exists = !lstat(path, &status);

	if (uet_is_stdout(path))
		return file;
	/* Renaming would replace a device, a pipe or a link, rather than write to it. */
	if ((!exists || S_ISREG(status.st_mode)) &&
	    asprintf(&file.draft, "%s.%d.draft", path, getpid()) < 0)
		die_unwritable(path);
	file.stream = file.draft ? fopen(file.draft, "wxe") : fopen(path, "we");
	if (!file.stream ||
	    (file.draft && exists && fchmod(fileno(file.stream), status.st_mode & allowed)))
		die_unwritable(path);
	return file;
}

struct uet_file uet_file_create(const char *path)
{
	return create(path, ACCESSPERMS);
}

struct uet_file uet_file_create_private(const char *path)
{
	mode_t mask = umask(S_IRWXG | S_IRWXO);
	struct uet_file file = create(path, S_IRUSR | S_IWUSR);
	int fd = fileno(file.stream);
	struct stat status;

	umask(mask);
	/* Through a link or standard output, the file may be one that was there already. */
	if (fstat(fd, &status) || (S_ISREG(status.st_mode) && fchmod(fd, S_IRUSR | S_IWUSR)))
		die_unwritable(path);
	return file;
}

void uet_file_commit(struct uet_file *file)
{
	bool failed = ferror(file->stream);

	failed |= (file->stream == stdout ? fflush(stdout) : fclose(file->stream)) != 0;
	if (failed || (file->draft && rename(file->draft, file->path))) {
		int error = errno;

		if (file->draft)
			unlink(file->draft);
		errno = error;
		die_unwritable(file->path);
	}
	free(file->draft);
}

void uet_write_json(const char *path, const json_t *json)
{
	struct uet_file file;

	if (!path)
		return;
	file = uet_file_create(path);
	json_dumpf(json, file.stream, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
	fputc('\n', file.stream);
	uet_file_commit(&file);
}
