#include "views/html/moments.h"

#define FINEST_NS 1000
/* With fewer slices than this a timeline would show nothing, so the limit gives way. */
#define FEWEST_SLICES 16

static int compare_moments(const void *left, const void *right)
{
	const struct pl_moment *a = left, *b = right;

	if (a->thread_id != b->thread_id)
		return pl_compare(a->thread_id, b->thread_id);
	if (a->start_ns != b->start_ns)
		return pl_compare(a->start_ns, b->start_ns);
	return pl_compare(a->sum, b->sum) ?: pl_compare(a->length_ns, b->length_ns);
}

static void merge_equals(struct pl_moments *m)
{
	size_t kept = 0;

	pl_vec_sort(&m->list, compare_moments);
	pl_vec_for_each(moment, &m->list) {
		struct pl_moment *last = kept ? &m->list.items[kept - 1] : NULL;

		if (last && !moment->length_ns && compare_moments(last, moment) == 0) {
			last->count += moment->count;
			last->weight += moment->weight;
		} else {
			m->list.items[kept++] = *moment;
		}
	}
	m->nr_merged = m->list.count = kept;
}

/* A period that is shorter than a slice joins the slice that has its middle. */
static void move_into_slice(struct pl_moment *moment, uint64_t slice_ns)
{
	uint64_t middle_ns = moment->start_ns + moment->length_ns / 2;

	if (moment->length_ns >= slice_ns)
		return;
	moment->start_ns = middle_ns - middle_ns % slice_ns + slice_ns / 2;
	moment->length_ns = 0;
}

/* A new slice is made of whole old ones, or else some would get more samples than others. */
static void widen_slices(struct pl_moments *m)
{
	do
		m->slice_ns = 2 * m->slice_ns ?: FINEST_NS;
	while (m->slice_ns < m->wall_ns / pl_max(m->limit, FEWEST_SLICES));
	m->is_widened = true;
	pl_vec_for_each(moment, &m->list)
		move_into_slice(moment, m->slice_ns);
}

static void fit(struct pl_moments *m)
{
	for (merge_equals(m); m->list.count > m->limit && m->slice_ns < m->wall_ns / FEWEST_SLICES;
	     merge_equals(m))
		widen_slices(m);
}

int pl_moments_add(struct pl_moments *moments, struct pl_moment moment)
{
	if (moments->list.count > 2 * pl_max(moments->limit, moments->nr_merged))
		fit(moments);
	if (moments->is_widened)
		move_into_slice(&moment, moments->slice_ns);
	return pl_vec_push(&moments->list, moment);
}

int pl_moments_write(struct pl_moments *moments, struct pl_document *document, json_t *object,
		     const char *key)
{
	pl_autolist struct pl_list list = { { "sum", "start", "length", "count", "weight" } };

	fit(moments);
	pl_vec_for_each(m, &moments->list)
		pl_list_add(&list, m->sum, m->start_ns, m->length_ns, m->count, m->weight);

	json_t *described = json_pack("{so}", "slice", pl_json_number(moments->slice_ns));

	PL_TRY(pl_json_set(object, key, described));
	return pl_document_take_list(document, described, "list", &list);
}
