/* SPDX-License-Identifier: BSD-2-Clause */
/* uet top: the live counters, again and again. */
#include "tools/command.h"
#include "tools/live/snapshot.h"
#include "tools/output.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The other screen, with no cursor and no wrapping of long lines; and back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"
#define FIRST_INTERVAL_NS (200 * UET_MS)
#define TITLE_ROWS 3
#define DEFAULT_ROWS 24

static struct termios users_modes;
static bool reading_keys;

static void leave_screen(void)
{
	fputs(LEAVE_SCREEN, stdout);
	fflush(stdout);
	if (reading_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &users_modes);
}

static void enter_screen(void)
{
	struct termios modes;

	/* A whole frame in one write does not flicker. */
	setvbuf(stdout, nullptr, _IOFBF, 0);
	reading_keys = !tcgetattr(STDIN_FILENO, &users_modes);
	modes = users_modes;
	modes.c_lflag &= ~(ICANON | ECHO);
	/* Being stopped would leave the shell on this screen. */
	modes.c_cc[VSUSP] = _POSIX_VDISABLE;
	if (reading_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	fputs(ENTER_SCREEN, stdout);
	atexit(leave_screen);
}

/* Returns the key that ended the wait, or 0. */
static char await_key(uint64_t wait_ns)
{
	struct pollfd keyboard = { .fd = reading_keys ? STDIN_FILENO : -1, .events = POLLIN };
	struct timespec limit = uet_timespec(wait_ns);
	char key = 0;

	if (ppoll(&keyboard, 1, &limit, nullptr) > 0 && read(STDIN_FILENO, &key, 1) != 1)
		return 'q';
	return key;
}

static void draw(const json_t *snapshot, const struct uet_filter *filter, bool with_paths)
{
	struct winsize size = {};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	fputs(CLEAR_SCREEN, stdout);
	uet_print(stdout, UET_PLAIN,
		  "uet top on %s. Counts are since the start. p %s paths, q quits.\n\n",
		  uet_json_text(snapshot, "host"), with_paths ? "hides" : "shows");
	uet_snapshot_print(snapshot, filter, with_paths,
			   uet_sub_or_zero(size.ws_row ?: DEFAULT_ROWS, TITLE_ROWS),
			   size.ws_col ?: SIZE_MAX);
}

static int run(const struct uet_command *command, int argc, char **argv)
{
	uint64_t interval_ns = UET_SECOND, count = UINT64_MAX;
	struct uet_filter filter = {};
	const char *json_path = nullptr;
	const struct uet_option options[] = {
		UET_FILTER_OPTIONS(&filter),
		{ "interval", "TIME", "refresh so often (1s)", .ns = &interval_ns,
		  .least = 10 * UET_MS, .most = 3600 * UET_SECOND },
		{ "count", "N", "stop after N refreshes", .count = &count, .least = 1,
		  .most = UINT32_MAX },
		UET_JSON_OPTION(&json_path),
		{},
	};
	bool on_screen, with_paths = true;
	json_t *earlier;

	uet_parse_options(command, options, nullptr, argc, argv);
	uet_file_check(json_path);
	uet_catch_interrupts();
	on_screen = uet_is_terminal(stdout) && !uet_is_stdout(json_path);
	if (on_screen)
		enter_screen();
	earlier = uet_snapshot_take(&filter, nullptr);
	for (uint64_t i = 0; i < count; i++) {
		char key = await_key(i ? interval_ns : MIN(interval_ns, FIRST_INTERVAL_NS));
		json_t *snapshot;

		if (key == 'q' || uet_interrupted())
			break;
		with_paths ^= key == 'p';
		snapshot = uet_snapshot_take(&filter, earlier);
		if (on_screen)
			draw(snapshot, &filter, with_paths);
		else if (!uet_is_stdout(json_path))
			uet_snapshot_print(snapshot, &filter, false, SIZE_MAX, SIZE_MAX);
		fflush(stdout);
		uet_write_json(json_path, snapshot);
		json_decref(earlier);
		earlier = snapshot;
	}
	json_decref(earlier);
	return UET_EXIT_OK;
}

const struct uet_command uet_top_command = {
	.name = "top",
	.summary = "watch this host's running jobs, by peer and by path",
	.description =
		"Shows the counters of your running jobs on this host as they change, without\n"
		"disturbing them. Root sees every user's. Peers that are being waited for come "
		"first,\n"
		"then peers and paths with losses, then the busiest.\n",
	.run = run,
};
