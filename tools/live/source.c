/* SPDX-License-Identifier: BSD-2-Clause */
#include "tools/live/source.h"

#include "tools/command.h"
#include "tools/output.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_TARGET "/memfd:" UET_LIVE_NAME " (deleted)"
#define FLAGS_LABEL "flags:"

#define TEXT_OF(field) uet_json_name(uet_format("%.*s", (int)sizeof(field), field).text)

static json_t *command_of(pid_t pid)
{
	FILE *file = fopen(uet_format("/proc/%d/comm", pid).text, "re");
	char name[64] = "";

	if (file && fgets(name, sizeof(name), file))
		name[strcspn(name, "\n")] = '\0';
	if (file)
		fclose(file);
	return uet_json_name(name);
}

static json_t *identify(pid_t pid, uid_t uid, const struct uet_live_head *head)
{
	const struct passwd *user = getpwuid(uid);

	return json_pack("{si so so so so ss so}", "pid", pid, "user",
			 uet_json_name(user ? user->pw_name : uet_format("%u", uid).text),
			 "command", command_of(pid), "job", TEXT_OF(head->job), "rank",
			 TEXT_OF(head->rank), "address", uet_addr_format(&head->self).text,
			 "backend", TEXT_OF(head->backend));
}

static bool is_our_release(pid_t pid, const struct uet_live_head *head)
{
	static bool reported;

	if (head->layout == UET_LIVE_LAYOUT &&
	    !strncmp(head->version, PACKAGE_VERSION, sizeof(head->version)))
		return true;
	/* An endpoint that is just being opened has no version yet. */
	if (*head->version && !reported)
		uet_print(stderr, UET_PLAIN,
			  "uet: process %d runs another build of uet (%.*s), and is left out with "
			  "any like it; use the uet command of that build\n",
			  pid, (int)sizeof(head->version), head->version);
	reported |= *head->version != '\0';
	return false;
}

/* Only a memfd has seals, so no other file can pass for ours by its name. */
static bool read_head(struct uet_source *source, pid_t pid)
{
	int seals = fcntl(source->fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(source->fd, &status) ||
	    pread(source->fd, &source->head, sizeof(source->head), 0) != sizeof(source->head) ||
	    !is_our_release(pid, &source->head) || status.st_size != sizeof(struct uet_live))
		return false;
	source->identity = identify(pid, status.st_uid, &source->head);
	return true;
}

static bool is_live_memory(int directory, const char *name)
{
	char target[sizeof(LINK_TARGET) + 1] = "";
	struct stat status;

	return readlinkat(directory, name, target, sizeof(target) - 1) > 0 &&
	       !strcmp(target, LINK_TARGET) && !fstatat(directory, name, &status, 0) &&
	       S_ISREG(status.st_mode);
}

/* A uet command that is looking has the file open too, and shows that by O_NONBLOCK. */
static bool is_a_reader(pid_t pid, const char *fd)
{
	FILE *info = fopen(uet_format("/proc/%d/fdinfo/%s", pid, fd).text, "re");
	unsigned long flags = O_NONBLOCK;
	char line[64];

	if (!info)
		return true;
	while (fgets(line, sizeof(line), info))
		if (!strncmp(line, FLAGS_LABEL, strlen(FLAGS_LABEL)))
			flags = strtoul(line + strlen(FLAGS_LABEL), nullptr, 8);
	fclose(info);
	return flags & O_NONBLOCK;
}

static void keep(struct uet_sources *sources, const struct uet_source *source)
{
	sources->all = uet_need(reallocarray(sources->all, sources->count + 1, sizeof(*source)));
	sources->all[sources->count++] = *source;
}

static void search_process(struct uet_sources *sources, pid_t pid, const char *job, int access)
{
	DIR *fds = opendir(uet_format("/proc/%d/fd", pid).text);
	int directory = fds ? dirfd(fds) : -1;

	if (directory < 0)
		return;
	for (const struct dirent *entry; (entry = readdir(fds));) {
		struct uet_source source = { .identity = nullptr };

		if (!is_live_memory(directory, entry->d_name) || is_a_reader(pid, entry->d_name))
			continue;
		source.fd = openat(directory, entry->d_name,
				   access | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (source.fd < 0)
			continue;
		if (read_head(&source, pid) && (!job || uet_json_is(source.identity, "job", job))) {
			keep(sources, &source);
		} else {
			json_decref(source.identity);
			close(source.fd);
		}
	}
	closedir(fds);
}

struct uet_sources uet_sources_open(const struct uet_filter *filter, int access)
{
	struct uet_sources sources = {};
	DIR *processes = opendir("/proc");

	if (!processes)
		uet_die("cannot read /proc: %m");
	uet_allow_many_files();
	for (const struct dirent *entry; (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, nullptr, 10);

		if (pid > 0 && (!filter->pid || filter->pid == (uint64_t)pid))
			search_process(&sources, pid, filter->job, access);
	}
	closedir(processes);
	return sources;
}

void uet_sources_close(struct uet_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++) {
		close(sources->all[i].fd);
		json_decref(sources->all[i].identity);
	}
	free(sources->all);
}

bool uet_source_read_peer(const struct uet_source *source, size_t index, struct uet_live_peer *peer)
{
	off_t offset = (off_t)(offsetof(struct uet_live, peers) + index * sizeof(*peer));

	/* Unlike a mapping, a read leaves untouched pages without memory. */
	return index < UET_LIVE_PEERS &&
	       pread(source->fd, peer, sizeof(*peer), offset) == sizeof(*peer) &&
	       (!index || peer->addr.port);
}

struct uet_addr_text uet_peer_name(size_t index, const struct uet_live_peer *peer)
{
	return index ? uet_addr_format(&peer->addr) : (struct uet_addr_text){ "others" };
}

const char *uet_no_sources_text(const struct uet_filter *filter)
{
	if (filter->pid || filter->job)
		return "No such job is using uet on this host.";
	return geteuid() ? "None of your jobs is using uet on this host."
			 : "No job is using uet on this host.";
}
