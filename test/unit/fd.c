/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/fd.h"

#include "test/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_null(void)
{
	return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

static void fd_adopt__turns_failure_into_an_errno(void **state)
{
	int fd = uet_fd_adopt(open("/dev/null/below", O_RDONLY | O_CLOEXEC));

	assert_int_equal(fd, -ENOTDIR);
	uet_fd_close(fd);
}

/* Returns 0, or the number of the check that failed. */
static int check_child(int ours, int theirs, unsigned int parent_generation)
{
	if (is_open(ours) || uet_fork_generation() == parent_generation)
		return 1;
	if (theirs < 0 || !is_open(theirs) || dup2(theirs, ours) != ours)
		return 2;
	/* Closing an inherited object must not close what now has its number. */
	uet_fd_close(ours);
	return is_open(ours) ? 0 : 3;
}

static void fd_adopt__only_a_child_loses_only_ours(void **state)
{
	int released = uet_fd_adopt(open_null()), ours = uet_fd_adopt(open_null());
	unsigned int generation = uet_fork_generation();
	int theirs, status;
	pid_t child;

	uet_fd_close(released);
	theirs = open_null();
	assert_int_equal(theirs, released);
	child = fork();
	if (!child)
		_exit(check_child(ours, theirs, generation));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(uet_fork_generation(), generation);
	assert_true(is_open(ours));
	uet_fd_close(ours);
	assert_false(is_open(ours));
	close(theirs);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fd_adopt__turns_failure_into_an_errno),
		cmocka_unit_test(fd_adopt__only_a_child_loses_only_ours),
	};

	return cmocka_run_group_tests_name("fd", tests, nullptr, nullptr);
}
