/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Intrusive circular lists. Unlike those of <sys/queue.h>, a node leaves its list without naming
 * it and knows whether it is on one, which lets an object wait in whichever queue its state needs.
 */
#pragma once

#include "common/base.h"

/* Both the head of a list and a node in it. A zeroed node is on no list. */
struct uet_list {
	struct uet_list *next, *prev;
};

static inline void uet_list_init(struct uet_list *head)
{
	head->next = head->prev = head;
}

static inline bool uet_list_empty(const struct uet_list *head)
{
	return head->next == head;
}

static inline bool uet_list_linked(const struct uet_list *node)
{
	return node->next;
}

static inline void uet_list_insert_after(struct uet_list *position, struct uet_list *node)
{
	node->prev = position;
	node->next = position->next;
	position->next->prev = node;
	position->next = node;
}

static inline void uet_list_append(struct uet_list *head, struct uet_list *node)
{
	uet_list_insert_after(head->prev, node);
}

/* Does nothing to a node that is on no list. */
static inline void uet_list_remove(struct uet_list *node)
{
	if (!node->next)
		return;
	node->prev->next = node->next;
	node->next->prev = node->prev;
	node->next = nullptr;
}

static inline void *uet_list_entry_at(const struct uet_list *head, struct uet_list *node,
				      size_t offset)
{
	return node == head ? nullptr : (char *)node - offset;
}

/* The entry that holds @node, or NULL if @node is the head. */
#define uet_list_entry(head, node, type, member) \
	((type *)uet_list_entry_at(head, node, offsetof(type, member)))
#define uet_list_first(head, type, member) uet_list_entry(head, (head)->next, type, member)

/* Declares @entry and walks the list. The body may remove @entry, but no other node. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators take none */
#define uet_list_for_each(entry, head, type, member)                                              \
	for (type *entry = uet_list_first(head, type, member), *entry##_next;                     \
	     entry && (entry##_next = uet_list_entry(head, entry->member.next, type, member), 1); \
	     entry = entry##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
