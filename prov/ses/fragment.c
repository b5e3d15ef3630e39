/* SPDX-License-Identifier: BSD-2-Clause */
#include "prov/ses/fragment.h"

struct uet_fragment *uet_fragment_create(struct uet_ses *ses, const struct uet_request *request)
{
	struct uet_fragment *fragment = uet_pool_get(&ses->fragment_pool);
	uint8_t *copy;

	if (!fragment)
		return nullptr;
	copy = uet_pool_get(uet_buffers_pool(&ses->buffers, request->len));
	if (!copy) {
		uet_pool_put(&ses->fragment_pool, fragment);
		return nullptr;
	}
	memcpy(copy, request->payload, request->len);
	*fragment = (struct uet_fragment){
		.request = { &fragment->header, copy, request->len, request->psn },
		.header = *request->header,
	};
	return fragment;
}

void uet_fragment_destroy(struct uet_ses *ses, struct uet_fragment *fragment)
{
	uet_list_remove(&fragment->link);
	uet_pool_put(uet_buffers_pool(&ses->buffers, fragment->request.len),
		     (void *)fragment->request.payload);
	uet_pool_put(&ses->fragment_pool, fragment);
}
