/* SPDX-License-Identifier: BSD-2-Clause */
/* uet keygen: writes a new key file. */
#include "prov/tss/keys.h"
#include "tools/command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWNER_ONLY (S_IRUSR | S_IWUSR)

static bool write_key(int fd)
{
	static const char digits[] = "0123456789abcdef";
	uint8_t line[2 * UET_KEY_BYTES + 1];
	bool written;

	if (getentropy(line, sizeof(line)))
		return false;
	for (size_t i = 0; i < sizeof(line); i++)
		line[i] = digits[line[i] % 16];
	line[sizeof(line) - 1] = '\n';
	errno = ENOSPC; /* which is what a short write means */
	written = write(fd, line, sizeof(line)) == sizeof(line);
	explicit_bzero(line, sizeof(line));
	return written;
}

static int run(const struct uet_command *command, int argc, char **argv)
{
	static const struct uet_option no_options[1];
	const char *path = uet_parse_options(command, no_options, "FILE", argc, argv);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);

	if (fd < 0 && errno == EEXIST)
		uet_die("%s exists, and is left as it is; name a new file", path);
	if (fd < 0)
		uet_die("cannot create %s: %m", path);
	prctl(PR_SET_DUMPABLE, 0);
	if (fchmod(fd, OWNER_ONLY) || !write_key(fd) || fsync(fd) || close(fd)) {
		int error = errno;

		unlink(path);
		uet_die("cannot write %s: %s", path, strerror(error));
	}
	return UET_EXIT_OK;
}

const struct uet_command uet_keygen_command = {
	.name = "keygen",
	.summary = "make a key file, to encrypt a job's packets",
	.description = "Writes a random key to FILE, with mode 0600. FILE must not exist.\n"
		       "Copy it to every host, and set FI_UET_KEY_FILE=FILE for every rank.\n",
	.run = run,
};
