/* SPDX-License-Identifier: BSD-3-Clause */
#include "ranges.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <rte_fbarray.h>
#include <rte_memory.h>

/* A heap buffer is registered with its surroundings, so that its neighbours find a region. */
#define HEAP_WINDOW_SMALL_PAGES ((uintptr_t)64 * 1024)
#define HEAP_WINDOW_HUGE_PAGES ((uintptr_t)RTE_PGSIZE_2M)

bool rdmapmd_memory_events;

static int
compare_starts(const void *a, const void *b)
{
	const struct rdmapmd_range *left = a;
	const struct rdmapmd_range *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

static void
note_buffer(struct rte_mempool *pool __rte_unused, void *ranges, void *object, unsigned int index)
{
	const struct rte_mbuf *mbuf = object;

	((struct rdmapmd_range *)ranges)[index] = (struct rdmapmd_range){
		(uintptr_t)mbuf->buf_addr,
		(uintptr_t)mbuf->buf_addr + mbuf->buf_len,
	};
}

static void
note_chunk(struct rte_mempool *pool __rte_unused, void *ranges, struct rte_mempool_memhdr *chunk,
	   unsigned int index)
{
	((struct rdmapmd_range *)ranges)[index] = (struct rdmapmd_range){
		(uintptr_t)chunk->addr,
		(uintptr_t)chunk->addr + chunk->len,
	};
}

/* Any pool may have private data, so that alone does not show that its objects are mbufs. */
static bool
has_pinned_buffers(struct rte_mempool *pool)
{
	const struct rte_mempool_objhdr *first = STAILQ_FIRST(&pool->elt_list);

	return first != NULL && pool->elt_size >= sizeof(struct rte_mbuf) &&
	       ((const struct rte_mbuf *)(first + 1))->pool == pool &&
	       pool->private_data_size >= sizeof(struct rte_pktmbuf_pool_private) &&
	       (rte_pktmbuf_priv_flags(pool) & RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF);
}

int
rdmapmd_pool_ranges(struct rte_mempool *pool, bool mbufs, struct rdmapmd_range **ranges)
{
	bool external = mbufs && has_pinned_buffers(pool);
	/* External buffers have padding between them: join those with no whole page in between. */
	uintptr_t grain = external ? (uintptr_t)getpagesize() : 1;
	unsigned int pieces = external ? pool->populated_size : pool->nb_mem_chunks;
	struct rdmapmd_range *all = calloc(pieces + 1, sizeof(*all));
	int count = 0;

	if (all == NULL)
		return -ENOMEM;
	if (external)
		rte_mempool_obj_iter(pool, note_buffer, all);
	else
		rte_mempool_mem_iter(pool, note_chunk, all);
	qsort(all, pieces, sizeof(*all), compare_starts);
	for (unsigned int i = 0; i < pieces; i++) {
		if (count != 0 && RTE_ALIGN_FLOOR(all[i].start, grain) <=
					  RTE_ALIGN_CEIL(all[count - 1].end, grain))
			all[count - 1].end = RTE_MAX(all[count - 1].end, all[i].end);
		else
			all[count++] = all[i];
	}
	*ranges = all;
	return count;
}

bool
rdmapmd_pool_holds(const struct rte_mempool *pool, const void *address)
{
	const struct rte_mempool_memhdr *chunk;

	STAILQ_FOREACH(chunk, &pool->mem_list, next)
		if ((uintptr_t)address - (uintptr_t)chunk->addr < chunk->len)
			return true;
	return false;
}

static int
range_in_pool(struct rte_mempool *pool, uintptr_t start, uintptr_t end, struct rdmapmd_range *range)
{
	struct rdmapmd_range *ranges;
	int count = rdmapmd_pool_ranges(pool, true, &ranges);
	int ret = -EFAULT;

	if (count < 0)
		return count;
	for (int i = 0; i < count && ret != 0; i++) {
		if (rdmapmd_range_holds(ranges[i], start, end)) {
			*range = ranges[i];
			ret = 0;
		}
	}
	free(ranges);
	return ret;
}

static int
range_in_heap(uintptr_t start, uintptr_t end, struct rdmapmd_range *range)
{
	struct rte_memseg_list *list = rte_mem_virt2memseg_list((void *)start);
	uintptr_t window;
	uintptr_t base;

	if (list == NULL)
		return -EFAULT;
	/* An external heap reports its removal only where DPDK has memory events. */
	if (list->external && (!list->heap || !rdmapmd_memory_events))
		return -EFAULT;
	base = (uintptr_t)list->base_va;
	if (end > base + list->len)
		return -EFAULT;
	for (size_t page = (start - base) / list->page_sz; base + page * list->page_sz < end;
	     page++)
		if (rte_fbarray_is_used(&list->memseg_arr, page) != 1)
			return -EFAULT;
	window = list->page_sz >= HEAP_WINDOW_HUGE_PAGES ? HEAP_WINDOW_HUGE_PAGES
							 : HEAP_WINDOW_SMALL_PAGES;
	range->start = RTE_MAX(RTE_ALIGN_FLOOR(start, window), base);
	range->end = RTE_MIN(RTE_ALIGN_CEIL(end, window), base + list->len);
	return 0;
}

struct pool_search {
	const void *address;
	struct rte_mempool *found;
};

static void
note_holder(struct rte_mempool *pool, void *arg)
{
	struct pool_search *search = arg;

	if (rdmapmd_pool_holds(pool, search->address))
		search->found = pool;
}

int
rdmapmd_segment_range(const struct rte_mbuf *segment, struct rdmapmd_range *range,
		      struct rte_mempool **pool)
{
	uintptr_t start = rte_pktmbuf_mtod(segment, uintptr_t);
	uintptr_t end = start + segment->data_len;
	struct pool_search search = {0};
	int ret = -EFAULT;

	if (RTE_MBUF_CLONED(segment))
		segment = rte_mbuf_from_indirect((struct rte_mbuf *)(uintptr_t)segment);
	*pool = segment->pool;
	if (*pool != NULL && (!RTE_MBUF_HAS_EXTBUF(segment) || RTE_MBUF_HAS_PINNED_EXTBUF(segment)))
		ret = range_in_pool(*pool, start, end, range);
	if (ret != -EFAULT)
		return ret;
	*pool = NULL;
	ret = range_in_heap(start, end, range);
	if (ret != -EFAULT || !RTE_MBUF_HAS_EXTBUF(segment))
		return ret;
	/* The clone of a pinned external buffer knows its pool only by the shared info in it. */
	search.address = segment->shinfo;
	rte_mempool_walk(note_holder, &search);
	*pool = search.found;
	return *pool != NULL ? range_in_pool(*pool, start, end, range) : -EFAULT;
}

struct rdmapmd_range
rdmapmd_huge_pages_around(struct rdmapmd_range range)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list((void *)range.start);
	uintptr_t grain = RTE_MAX(rte_align64pow2(range.end - range.start), RTE_PGSIZE_2M);

	if (list == NULL || list->page_sz < RTE_PGSIZE_2M ||
	    range.end > (uintptr_t)list->base_va + list->len)
		return range;
	/* A small pool does not pin the whole of a gigabyte page. */
	grain = RTE_MIN(grain, list->page_sz);
	return (struct rdmapmd_range){RTE_ALIGN_FLOOR(range.start, grain),
				      RTE_ALIGN_CEIL(range.end, grain)};
}

bool
rdmapmd_heap_stretch(struct rdmapmd_range range, struct rdmapmd_range *stretch)
{
	struct rte_memseg_list *list = rte_mem_virt2memseg_list((void *)range.start);
	uintptr_t base;
	size_t page;
	int before;
	int after;

	if (list == NULL || list->external)
		return false;
	base = (uintptr_t)list->base_va;
	page = (range.start - base) / list->page_sz;
	/* Both count the page itself. */
	before = rte_fbarray_find_rev_contig_used(&list->memseg_arr, page);
	after = rte_fbarray_find_contig_used(&list->memseg_arr, page);
	stretch->start = base + (page + 1 - before) * list->page_sz;
	stretch->end = base + (page + after) * list->page_sz;
	return before > 0 && after > 0 && range.end <= stretch->end;
}
