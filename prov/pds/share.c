/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/pds/share.h"

#define EPOCH_SHIFT 24 /* 17 ms */
#define RESTORE_BELOW_PERCENT 25
#define PENALTY_FROM_PERCENT 50
#define PENALTY_FULL_PERCENT 100

/* A share travels in the 4 bits of cc_flags. */
#define CODE_UNLIMITED 0
#define CODE_MAX 15
#define UNLIMITED_FROM_BYTES (3 * UET_MIB)

static uint32_t bytes_of(unsigned int code)
{
	static const uint16_t kib[CODE_MAX] = { 8,   16,  24,  32,  48,	 64,   96,  128,
						192, 256, 384, 512, 768, 1024, 2048 };

	return kib[code - 1] * UET_KIB;
}

static unsigned int code_of(size_t bytes)
{
	unsigned int code = CODE_MAX;

	if (bytes >= UNLIMITED_FROM_BYTES)
		return CODE_UNLIMITED;
	while (code > 1 && bytes_of(code) > bytes)
		code--;
	return code;
}

void uet_share_note_sender(struct uet_share *share, uint64_t *seen_epoch, uint64_t now_ns)
{
	uint64_t epoch = (now_ns >> EPOCH_SHIFT) + 1;

	if (epoch != share->epoch) {
		share->last_senders = epoch == share->epoch + 1 ? share->senders : 0;
		share->senders = 0;
		share->epoch = epoch;
	}
	share->senders += *seen_epoch != epoch;
	*seen_epoch = epoch;
}

void uet_share_advertise(const struct uet_share *share, struct uet_pds_ack *ack)
{
	size_t percent = 100 * share->backlog_bytes / share->capacity_bytes;
	size_t excess = UET_CLAMP(percent, PENALTY_FROM_PERCENT, PENALTY_FULL_PERCENT) -
			PENALTY_FROM_PERCENT;

	ack->cc_flags =
		code_of(share->capacity_bytes / MAX(MAX(share->senders, share->last_senders), 1));
	ack->rcv_cwnd_pend =
		UET_PENALTY_MAX * excess / (PENALTY_FULL_PERCENT - PENALTY_FROM_PERCENT);
	ack->restore_cwnd = percent < RESTORE_BELOW_PERCENT;
}

uint32_t uet_share_granted_bytes(const struct uet_pds_ack *ack)
{
	return ack->cc_flags == CODE_UNLIMITED ? UINT32_MAX : bytes_of(ack->cc_flags);
}
