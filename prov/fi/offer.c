/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/fi/offer.h"

#include "prov/engine/engine.h"
#include "prov/fi/fabric.h"
#include "prov/fi/job.h"
#include "prov/fi/provider.h"

#define MESSAGE_CAPS (FI_MSG | FI_TAGGED)
#define MESSAGE_DIRECTIONS (FI_SEND | FI_RECV)
#define MEMORY_CAPS (FI_RMA | FI_ATOMIC)
#define MEMORY_DIRECTIONS (FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE)
#define DOMAIN_CAPS (FI_LOCAL_COMM | FI_REMOTE_COMM)
#define KINDS (MESSAGE_CAPS | MEMORY_CAPS)
#define RECEIVE_EXTRAS (FI_DIRECTED_RECV | FI_MULTI_RECV | FI_SOURCE | FI_SOURCE_ERR)
#define TX_ONLY (FI_SEND | FI_READ | FI_WRITE | FI_FENCE)
#define RX_ONLY (FI_RECV | FI_REMOTE_READ | FI_REMOTE_WRITE | FI_RMA_EVENT | RECEIVE_EXTRAS)

#define ALL_ORDERS                                                                                 \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAR | FI_ORDER_WAW | FI_ORDER_WAS | \
	 FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_SAS | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW |        \
	 FI_ORDER_RMA_WAR | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW |         \
	 FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW)

#define DGRAM_TX_FLAGS                                                                  \
	(FI_COMPLETION | FI_INJECT | FI_REMOTE_CQ_DATA | FI_MORE | FI_INJECT_COMPLETE | \
	 FI_TRANSMIT_COMPLETE)
#define RDM_TX_FLAGS \
	(DGRAM_TX_FLAGS | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE | FI_FENCE | FI_UET_IDEMPOTENT)

#define PROTOCOL (FI_PROV_SPECIFIC | 0x554554) /* "UET" */
#define PROTOCOL_VERSION 1
/* Only memory and descriptors limit objects. */
#define OBJECT_COUNT 1024
#define REGION_COUNT (1U << 24)
/* Any tag may be masked at any bit: libfabric writes that as 64 fields of one bit. */
#define TAG_FORMAT UINT64_C(0xaaaaaaaaaaaaaaaa)

/* Hints with nothing missing: an absent part asks for as little as an empty one. */
struct wishes {
	const struct fi_info *info;
	const struct fi_tx_attr *tx;
	const struct fi_rx_attr *rx;
	const struct fi_ep_attr *ep;
	const struct fi_domain_attr *domain;
};

static struct wishes wishes_of(const struct fi_info *hints)
{
	static const struct fi_info no_info;
	static const struct fi_tx_attr no_tx;
	static const struct fi_rx_attr no_rx;
	static const struct fi_ep_attr no_ep;
	static const struct fi_domain_attr no_domain;
	const struct fi_info *info = hints ? hints : &no_info;

	return (struct wishes){ .info = info,
				.tx = info->tx_attr ? info->tx_attr : &no_tx,
				.rx = info->rx_attr ? info->rx_attr : &no_rx,
				.ep = info->ep_attr ? info->ep_attr : &no_ep,
				.domain = info->domain_attr ? info->domain_attr : &no_domain };
}

struct uet_offer uet_offer_for(enum fi_ep_type type, const struct uet_settings *settings,
			       const struct uet_iface *iface)
{
	size_t datagram_max;

	if (type == FI_EP_RDM)
		return (struct uet_offer){ .type = type,
					   .caps = KINDS | TX_ONLY | RX_ONLY | DOMAIN_CAPS,
					   .orders = ALL_ORDERS,
					   .tx_flags = RDM_TX_FLAGS,
					   .message_max = UET_MESSAGE_MAX,
					   .inject_max = UET_INJECT_MAX };
	datagram_max = uet_engine_datagram_max(settings, &iface->ip, iface->mtu);
	return (struct uet_offer){ .type = type,
				   .caps = FI_MSG | MESSAGE_DIRECTIONS | RECEIVE_EXTRAS |
					   DOMAIN_CAPS,
				   .tx_flags = DGRAM_TX_FLAGS,
				   .message_max = datagram_max,
				   .inject_max = MIN(datagram_max, UET_INJECT_MAX) };
}

/* The labels get the code points that RFC 4594 gives to the nearest service classes. */
int uet_tclass_dscp(uint32_t tclass)
{
	switch (tclass) {
	case FI_TC_UNSPEC:
	case FI_TC_BEST_EFFORT:
		return 0;
	case FI_TC_SCAVENGER:
		return 8;
	case FI_TC_BULK_DATA:
		return 10;
	case FI_TC_LOW_LATENCY:
		return 18;
	case FI_TC_DEDICATED_ACCESS:
		return 32;
	case FI_TC_NETWORK_CTRL:
		return 48;
	default:
		return (tclass & ~63U) == FI_TC_DSCP ? fi_tc_dscp_get(tclass) : -1;
	}
}

static uint64_t attr_caps(const struct wishes *want)
{
	return want->tx->caps | want->rx->caps | want->domain->caps;
}

static size_t ordered_size_max(const struct uet_offer *offer)
{
	return offer->orders ? offer->message_max : 0;
}

bool uet_offer_suits(const struct uet_offer *offer, const struct fi_info *hints)
{
	const struct wishes want = wishes_of(hints);
	const struct fi_domain_attr *domain = want.domain;
	const struct fi_ep_attr *ep = want.ep;
	const struct {
		const char *name;
		bool unmet;
	} demands[] = {
		{ "endpoint type", ep->type && ep->type != offer->type },
		{ "caps", (want.info->caps | attr_caps(&want)) & ~offer->caps },
		{ "protocol", ep->protocol && ep->protocol != PROTOCOL },
		{ "protocol_version", ep->protocol_version > PROTOCOL_VERSION },
		{ "max_msg_size", ep->max_msg_size > offer->message_max },
		{ "max_order_raw_size", ep->max_order_raw_size > ordered_size_max(offer) },
		{ "max_order_war_size", ep->max_order_war_size > ordered_size_max(offer) },
		{ "max_order_waw_size", ep->max_order_waw_size > ordered_size_max(offer) },
		{ "shared or scalable contexts",
		  ep->tx_ctx_cnt > 1 || ep->rx_ctx_cnt > 1 || domain->max_ep_tx_ctx > 1 ||
			  domain->max_ep_rx_ctx > 1 || domain->max_ep_stx_ctx ||
			  domain->max_ep_srx_ctx },
		{ "auth_key_size", !uet_auth_key_suits(ep->auth_key_size) ||
					   !uet_auth_key_suits(domain->auth_key_size) },
		{ "op_flags",
		  want.tx->op_flags & ~offer->tx_flags || want.rx->op_flags & ~UET_RX_OP_FLAGS },
		{ "msg_order", (want.tx->msg_order | want.rx->msg_order) & ~offer->orders },
		{ "comp_order", want.tx->comp_order || want.rx->comp_order },
		{ "inject_size", want.tx->inject_size > offer->inject_max },
		{ "iov_limit", MAX(want.tx->iov_limit, want.rx->iov_limit) > UET_IOV_MAX },
		{ "rma_iov_limit", want.tx->rma_iov_limit > 1 },
		{ "mr_iov_limit", domain->mr_iov_limit > UET_IOV_MAX },
		{ "mr_key_size", domain->mr_key_size > sizeof(uint64_t) },
		{ "cq_data_size", domain->cq_data_size > sizeof(uint64_t) },
		{ "av_type", domain->av_type > FI_AV_TABLE },
		{ "tclass",
		  uet_tclass_dscp(want.tx->tclass) < 0 || uet_tclass_dscp(domain->tclass) < 0 },
	};

	for (size_t i = 0; i < UET_ARRAY_SIZE(demands); i++) {
		if (demands[i].unmet) {
			FI_INFO(&uet_provider, FI_LOG_CORE, "%s cannot give the requested %s\n",
				offer->type == FI_EP_RDM ? "FI_EP_RDM" : "FI_EP_DGRAM",
				demands[i].name);
			return false;
		}
	}
	return true;
}

uint64_t uet_offer_caps(const struct uet_offer *offer, const struct fi_info *hints)
{
	const struct wishes want = wishes_of(hints);
	uint64_t caps = want.info->caps;

	/* MPICH asks for all that is listed, and FI_SOURCE_ERR would fail its messages. */
	if (!caps)
		caps = offer->caps & ~FI_SOURCE_ERR;
	if (!(caps & KINDS))
		caps |= KINDS;
	if (caps & MESSAGE_CAPS && !(caps & MESSAGE_DIRECTIONS))
		caps |= MESSAGE_DIRECTIONS;
	if (caps & MEMORY_CAPS && !(caps & MEMORY_DIRECTIONS))
		caps |= MEMORY_DIRECTIONS;
	return (caps | attr_caps(&want) | DOMAIN_CAPS) & offer->caps;
}

/* Order makes packets wait at the target, so it is kept only for those who ask. */
uint64_t uet_offer_orders(const struct uet_offer *offer, const struct fi_info *hints)
{
	const struct wishes want = wishes_of(hints);

	return hints ? want.tx->msg_order | want.rx->msg_order : offer->orders;
}

/* We need no mode bit, so only the two old modes, which are demands, change the answer. */
static int mr_mode_for(int allowed, uint32_t version)
{
	int demanded = allowed & ~FI_MR_LOCAL;

	if (demanded == UET_MR_BASIC || demanded == UET_MR_SCALABLE)
		return demanded;
	return uet_api_is_old(version) ? UET_MR_SCALABLE : 0;
}

static void describe_domain(const struct fi_domain_attr *want, uint32_t version,
			    struct fi_domain_attr *attr)
{
	attr->threading = want->threading ? want->threading : FI_THREAD_SAFE;
	attr->control_progress = want->control_progress ? want->control_progress : FI_PROGRESS_AUTO;
	attr->data_progress = want->data_progress ? want->data_progress : FI_PROGRESS_AUTO;
	attr->resource_mgmt = FI_RM_ENABLED;
	attr->av_type = want->av_type;
	attr->mr_mode = mr_mode_for(want->mr_mode, version);
	attr->mr_key_size = sizeof(uint64_t);
	attr->cq_data_size = sizeof(uint64_t);
	attr->cq_cnt = MAX(want->cq_cnt, OBJECT_COUNT);
	attr->cntr_cnt = MAX(want->cntr_cnt, OBJECT_COUNT);
	attr->ep_cnt = MAX(want->ep_cnt, OBJECT_COUNT);
	attr->tx_ctx_cnt = MAX(want->tx_ctx_cnt, OBJECT_COUNT);
	attr->rx_ctx_cnt = MAX(want->rx_ctx_cnt, OBJECT_COUNT);
	attr->mr_cnt = MAX(want->mr_cnt, REGION_COUNT);
	attr->max_ep_tx_ctx = attr->max_ep_rx_ctx = 1;
	attr->mr_iov_limit = UET_IOV_MAX;
	attr->caps = DOMAIN_CAPS;
	attr->max_err_data = sizeof(union uet_sockaddr);
	attr->tclass = want->tclass;
}

static void describe_ep(const struct uet_offer *offer, const struct fi_ep_attr *want,
			struct fi_ep_attr *attr)
{
	attr->type = offer->type;
	attr->protocol = PROTOCOL;
	attr->protocol_version = PROTOCOL_VERSION;
	attr->max_msg_size = offer->message_max;
	attr->max_order_raw_size = ordered_size_max(offer);
	attr->max_order_war_size = ordered_size_max(offer);
	attr->max_order_waw_size = ordered_size_max(offer);
	attr->tx_ctx_cnt = attr->rx_ctx_cnt = 1;
	/* The caller's own fields are returned only if they leave none of the 64 bits out. */
	if (offer->caps & FI_TAGGED)
		attr->mem_tag_format =
			want->mem_tag_format >> 63 ? want->mem_tag_format : TAG_FORMAT;
}

void uet_offer_describe(const struct uet_offer *offer, uint32_t version,
			const struct fi_info *hints, struct fi_info *info)
{
	const struct wishes want = wishes_of(hints);
	struct fi_tx_attr *tx = info->tx_attr;
	struct fi_rx_attr *rx = info->rx_attr;

	info->caps = uet_offer_caps(offer, hints);
	tx->caps = info->caps & (KINDS | TX_ONLY);
	rx->caps = info->caps & (KINDS | RX_ONLY);
	tx->msg_order = rx->msg_order = uet_offer_orders(offer, hints);
	tx->iov_limit = rx->iov_limit = UET_IOV_MAX;
	tx->op_flags = want.tx->op_flags;
	rx->op_flags = want.rx->op_flags;
	/* Transmits are limited for each peer, not in all, and receives only by memory. */
	tx->size = MAX(want.tx->size, UET_TRANSMITS_MAX);
	rx->size = MAX(want.rx->size, UET_TRANSMITS_MAX);
	tx->inject_size = offer->inject_max;
	tx->rma_iov_limit = offer->caps & FI_RMA ? 1 : 0;
	tx->tclass = want.tx->tclass ? want.tx->tclass : want.domain->tclass;
	describe_ep(offer, want.ep, info->ep_attr);
	describe_domain(want.domain, version, info->domain_attr);
}
