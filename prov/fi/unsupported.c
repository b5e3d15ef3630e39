/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/unsupported.h"

int uet_no_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	return -FI_ENOSYS;
}

int uet_no_control(struct fid *fid, int command, void *arg)
{
	return -FI_ENOSYS;
}

int uet_no_ops_open(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
	return -FI_ENOSYS;
}

int uet_no_passive_ep(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **pep,
		      void *context)
{
	return -FI_ENOSYS;
}

int uet_no_scalable_ep(struct fid_domain *domain, struct fi_info *info, struct fid_ep **sep,
		       void *context)
{
	return -FI_ENOSYS;
}

int uet_no_stx_ctx(struct fid_domain *domain, struct fi_tx_attr *attr, struct fid_stx **stx,
		   void *context)
{
	return -FI_ENOSYS;
}

int uet_no_srx_ctx(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **srx,
		   void *context)
{
	return -FI_ENOSYS;
}

int uet_no_query_collective(struct fid_domain *domain, enum fi_collective_op op,
			    struct fi_collective_attr *attr, uint64_t flags)
{
	return -FI_ENOSYS;
}

int uet_no_av_set(struct fid_av *av, struct fi_av_set_attr *attr, struct fid_av_set **set,
		  void *context)
{
	return -FI_ENOSYS;
}

int uet_no_tx_ctx(struct fid_ep *sep, int index, struct fi_tx_attr *attr, struct fid_ep **tx,
		  void *context)
{
	return -FI_ENOSYS;
}

int uet_no_rx_ctx(struct fid_ep *sep, int index, struct fi_rx_attr *attr, struct fid_ep **rx,
		  void *context)
{
	return -FI_ENOSYS;
}

ssize_t uet_no_size_left(struct fid_ep *ep)
{
	return -FI_ENOSYS;
}

int uet_no_getpeer(struct fid_ep *ep, void *addr, size_t *addrlen)
{
	return -FI_ENOSYS;
}

int uet_no_connect(struct fid_ep *ep, const void *addr, const void *param, size_t paramlen)
{
	return -FI_ENOSYS;
}

int uet_no_listen(struct fid_pep *pep)
{
	return -FI_ENOSYS;
}

int uet_no_accept(struct fid_ep *ep, const void *param, size_t paramlen)
{
	return -FI_ENOSYS;
}

int uet_no_reject(struct fid_pep *pep, fid_t handle, const void *param, size_t paramlen)
{
	return -FI_ENOSYS;
}

int uet_no_shutdown(struct fid_ep *ep, uint64_t flags)
{
	return -FI_ENOSYS;
}

int uet_no_join(struct fid_ep *ep, const void *addr, uint64_t flags, struct fid_mc **mc,
		void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_barrier(struct fid_ep *ep, fi_addr_t group, void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_broadcast(struct fid_ep *ep, void *buf, size_t count, void *desc, fi_addr_t group,
			    fi_addr_t root, enum fi_datatype datatype, uint64_t flags,
			    void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_exchange(struct fid_ep *ep, const void *buf, size_t count, void *desc,
			   void *result, void *result_desc, fi_addr_t group,
			   enum fi_datatype datatype, uint64_t flags, void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_reduction(struct fid_ep *ep, const void *buf, size_t count, void *desc,
			    void *result, void *result_desc, fi_addr_t group,
			    enum fi_datatype datatype, enum fi_op op, uint64_t flags, void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_rooted_exchange(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				  void *result, void *result_desc, fi_addr_t group, fi_addr_t root,
				  enum fi_datatype datatype, uint64_t flags, void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_rooted_reduction(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				   void *result, void *result_desc, fi_addr_t group, fi_addr_t root,
				   enum fi_datatype datatype, enum fi_op op, uint64_t flags,
				   void *context)
{
	return -FI_ENOSYS;
}

static ssize_t no_collective_msg(struct fid_ep *ep, const struct fi_msg_collective *msg,
				 struct fi_ioc *results, void **result_desc, size_t result_count,
				 uint64_t flags)
{
	return -FI_ENOSYS;
}

struct fi_ops_collective uet_no_collective_ops = {
	.size = sizeof(struct fi_ops_collective),
	.barrier = no_barrier,
	.broadcast = no_broadcast,
	.alltoall = no_exchange,
	.allreduce = no_reduction,
	.allgather = no_exchange,
	.reduce_scatter = no_reduction,
	.reduce = no_rooted_reduction,
	.scatter = no_rooted_exchange,
	.gather = no_rooted_exchange,
	.msg = no_collective_msg,
};
