/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/api/fixture.h"

#include "common/hash.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define NODES_MAX 64
#define KEPT_MAX 1024

static struct node nodes[NODES_MAX];
static size_t node_count;
static struct {
	struct node *node;
	struct fid_mr *mr;
} regions[KEPT_MAX];
static size_t region_count;
static void *buffers[KEPT_MAX];
static size_t buffer_count;
static int real_stderr = -1;

static const char *first_setting(void)
{
	for (char **variable = environ; *variable; variable++)
		if (!strncmp(*variable, "FI_UET_", strlen("FI_UET_")))
			return *variable;
	return nullptr;
}

int fixture_set_up(void **state)
{
	for (const char *variable; (variable = first_setting());)
		assert_ok(unsetenv(strndupa(variable, strcspn(variable, "="))));
	return setenv("FI_PROVIDER", "uet", 1) || setenv("FI_UET_IFACE", "lo", 1);
}

int fixture_tear_down(void **state)
{
	if (real_stderr >= 0)
		(void)fputs(stderr_captured(), stderr);
	while (node_count)
		node_close(&nodes[--node_count]);
	while (buffer_count)
		free(buffers[--buffer_count]);
	region_count = 0;
	return 0;
}

struct fi_info *hints_new(void)
{
	struct fi_info *hints = fi_allocinfo();

	require(hints);
	hints->fabric_attr->prov_name = strdup("uet");
	return hints;
}

static void set_auth_key(uint8_t **key, size_t *size, const char *text)
{
	*key = text ? (uint8_t *)strdup(text) : nullptr;
	*size = text ? strlen(text) : 0;
}

static struct fi_info *info_for(const struct wants *wants)
{
	struct fi_info *hints = hints_new(), *info;

	hints->ep_attr->type = wants->type;
	hints->caps = wants->caps;
	hints->tx_attr->msg_order = wants->msg_order;
	hints->tx_attr->op_flags = wants->op_flags;
	hints->tx_attr->tclass = wants->tclass;
	hints->domain_attr->mr_mode = wants->mr_mode;
	set_auth_key(&hints->domain_attr->auth_key, &hints->domain_attr->auth_key_size,
		     wants->domain_auth_key);
	set_auth_key(&hints->ep_attr->auth_key, &hints->ep_attr->auth_key_size, wants->ep_auth_key);
	assert_ok(fi_getinfo(API_VERSION, "127.0.0.1", wants->port, FI_SOURCE, hints, &info));
	fi_freeinfo(hints);
	return info;
}

struct node *node_open(const struct wants *wants)
{
	/* The smallest queue, since it must grow. */
	struct fi_cq_attr cq_attr = { .size = 1,
				      .format = wants->cq_format ? wants->cq_format
								 : FI_CQ_FORMAT_TAGGED,
				      .wait_obj = FI_WAIT_FD };
	struct fi_cntr_attr cntr_attr = { .wait_obj = FI_WAIT_UNSPEC };
	struct fi_av_attr av_attr = { .type = FI_AV_TABLE };
	struct node *node;

	require(node_count < NODES_MAX);
	node = &nodes[node_count++];
	node->info = info_for(wants);
	assert_ok(fi_fabric(node->info->fabric_attr, &node->fabric, nullptr));
	assert_ok(fi_domain(node->fabric, node->info, &node->domain, nullptr));
	assert_ok(fi_av_open(node->domain, &av_attr, &node->av, nullptr));
	assert_ok(fi_cq_open(node->domain, &cq_attr, &node->cq, &node->cq));
	assert_ok(fi_cntr_open(node->domain, &cntr_attr, &node->cntr, &node->cntr));
	assert_ok(fi_endpoint(node->domain, node->info, &node->ep, nullptr));
	assert_ok(fi_ep_bind(node->ep, &node->av->fid, 0));
	assert_ok(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT | FI_RECV | wants->cq_flags));
	assert_ok(fi_ep_bind(node->ep, &node->cntr->fid, wants->counted));
	if (!wants->disabled)
		assert_ok(fi_enable(node->ep));
	return node;
}

static void close_if_open(void *fid)
{
	if (fid)
		assert_ok(fi_close(fid));
}

void node_close(struct node *node)
{
	const struct node closing = *node;

	*node = (struct node){};
	close_if_open(closing.ep);
	for (size_t i = 0; i < region_count; i++) {
		if (regions[i].node == node) {
			regions[i].node = nullptr;
			close_if_open(regions[i].mr);
		}
	}
	close_if_open(closing.av);
	close_if_open(closing.cq);
	close_if_open(closing.cntr);
	close_if_open(closing.domain);
	close_if_open(closing.fabric);
	fi_freeinfo(closing.info);
}

void pair_open(const struct wants *wants, struct node **a, struct node **b)
{
	*a = node_open(wants);
	*b = node_open(wants);
	assert_int_equal(node_insert(*a, node_name(*b)), PEER);
	assert_int_equal(node_insert(*b, node_name(*a)), PEER);
}

struct sockaddr_in node_name(const struct node *node)
{
	struct sockaddr_in name;
	size_t len = sizeof(name);

	assert_ok(fi_getname(&node->ep->fid, &name, &len));
	assert_int_equal(len, sizeof(name));
	return name;
}

fi_addr_t node_insert(struct node *node, struct sockaddr_in name)
{
	fi_addr_t index;

	assert_int_equal(fi_av_insert(node->av, &name, 1, &index, 0, nullptr), 1);
	return index;
}

struct fid_mr *node_expose(struct node *node, void *memory, size_t len, uint64_t access,
			   uint64_t key, uint64_t flags)
{
	struct fid_mr *mr;

	require(region_count < KEPT_MAX);
	assert_ok(fi_mr_reg(node->domain, memory, len, access, 0, key, flags, &mr, nullptr));
	regions[region_count].node = node;
	regions[region_count++].mr = mr;
	return mr;
}

uint64_t counter_of(const struct node *node, const char *name)
{
	struct fi_uet_counter_ops *ops;
	uint64_t value;

	assert_ok(fi_open_ops(&node->ep->fid, FI_UET_COUNTER_OPS, 0, (void **)&ops, nullptr));
	assert_ok(ops->read(node->ep, name, &value));
	return value;
}

void await_counter(struct node *node, const char *name, uint64_t least)
{
	uint64_t deadline_ns = patience_deadline_ns();

	while (counter_of(node, name) < least) {
		require(uet_monotonic_ns() < deadline_ns);
		(void)fi_cntr_read(node->cntr);
		usleep(1);
	}
}

void await_bytes(struct node *node, uint64_t least)
{
	for (uint64_t bytes = least % (256 * UET_MIB); bytes <= least; bytes += 256 * UET_MIB)
		await_counter(node, "rx_bytes", bytes);
}

struct fi_cq_tagged_entry expect_done(struct node *node, const void *context)
{
	struct fi_cq_tagged_entry entry = {};
	struct fi_cq_err_entry error = {};
	ssize_t ret = fi_cq_sread(node->cq, &entry, 1, nullptr, PATIENCE_MS);

	if (ret == -FI_EAVAIL && fi_cq_readerr(node->cq, &error, 0) == 1)
		fail_msg("%s",
			 fi_cq_strerror(node->cq, error.prov_errno, error.err_data, nullptr, 0));
	assert_int_equal(ret, 1);
	assert_ptr_equal(entry.op_context, context);
	return entry;
}

struct fi_cq_err_entry expect_error(struct node *node, const void *context, int err)
{
	struct fi_cq_err_entry error = {};
	struct fi_cq_tagged_entry entry;

	assert_fails(fi_cq_sread(node->cq, &entry, 1, nullptr, PATIENCE_MS), FI_EAVAIL);
	assert_int_equal(fi_cq_readerr(node->cq, &error, 0), 1);
	assert_ptr_equal(error.op_context, context);
	assert_true(error.err > 0);
	if (err)
		assert_int_equal(error.err, err);
	return error;
}

void expect_nothing(struct node *node)
{
	struct fi_cq_tagged_entry entry;

	assert_fails(fi_cq_read(node->cq, &entry, 1), FI_EAGAIN);
}

void expect_working(struct node *from, fi_addr_t dest, struct node *to)
{
	static const char sent[] = "still here";
	uint8_t *got = blank(sizeof(sent));

	assert_ok(fi_recv(to->ep, got, sizeof(sent), nullptr, FI_ADDR_UNSPEC, got));
	post(from, fi_inject(from->ep, sent, sizeof(sent), dest));
	assert_int_equal(expect_done(to, got).len, sizeof(sent));
	assert_memory_equal(got, sent, sizeof(sent));
}

uint8_t *blank(size_t len)
{
	uint8_t *memory = calloc(1, len + 1);

	require(memory && buffer_count < KEPT_MAX);
	buffers[buffer_count++] = memory;
	return memory;
}

uint8_t *patterned(size_t len, unsigned int seed)
{
	uint8_t *memory = blank(len);

	for (size_t i = 0; i < len; i++)
		memory[i] = (uint8_t)uet_hash_mix(i + ((uint64_t)(seed + 1) << 40));
	return memory;
}

uint8_t *map_huge(size_t len)
{
	uint8_t *start;
	int fd;

#ifdef __SANITIZE_THREAD__
	print_message("ThreadSanitizer would shadow the buffers with gigabytes of real memory\n");
	skip();
#endif
	start = mmap(nullptr, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	fd = memfd_create("windows", MFD_CLOEXEC);
	require(start != MAP_FAILED && !ftruncate(fd, 2 * WINDOW));
	for (size_t at = 0; at < len; at += WINDOW)
		require(mmap(start + at, WINDOW, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd,
			     at + WINDOW < len ? 0 : WINDOW) != MAP_FAILED);
	close(fd);
	return start;
}

int silent_socket(struct sockaddr_in *name)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t len = sizeof(*name);

	*name = (struct sockaddr_in){ .sin_family = AF_INET,
				      .sin_addr = { htonl(INADDR_LOOPBACK) } };
	assert(fd >= 0);
	assert_ok(bind(fd, (struct sockaddr *)name, len));
	assert_ok(getsockname(fd, (struct sockaddr *)name, &len));
	return fd;
}

void stderr_capture(void)
{
	int capture = memfd_create("stderr", MFD_CLOEXEC);

	real_stderr = dup(STDERR_FILENO);
	require(capture >= 0 && real_stderr >= 0 && dup2(capture, STDERR_FILENO) >= 0);
	close(capture);
}

const char *stderr_captured(void)
{
	static char text[8192];
	ssize_t len = pread(STDERR_FILENO, text, sizeof(text) - 1, 0);

	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	real_stderr = -1;
	require(len >= 0);
	text[len] = '\0';
	return text;
}
