#include "views/gpu/fit.h"

#include <math.h>

#include "base/error.h"

#define ROUNDS 24
#define MOST_BINS (1 << 18)
#define FARTHEST_SIGHTING 5 /* in bins */

/* By chance, a bin or a place may have had this many times the time of its samples. */
#define MOST_FILLING 4
#define MOST_EXCESS 1.25

/* The time from the first period to the last is cut into bins of one slice, or of several. */
struct bin {
	double covered_ns; /* by the periods */
	double claimed_ns; /* by its parts, in this round */
	double placed_ns;  /* what they have got in the end */
	double seen_weight, top_ns;
	uint32_t seen_place; /* that of the heaviest sample which is no guess */
	uint32_t top_id;     /* of the place that has the largest part */
};

/* What a sample has in a bin of which the periods cover any. */
struct part {
	uint32_t bin, place_id, sample;
	double weight;
};

struct fitting {
	const struct pl_fit *fit;
	uint64_t origin_ns, bin_ns;
	struct pl_period range;
	struct bin *bins;
	PL_VEC(struct part) parts;
	PL_MAP(struct place {
		uint32_t key;
		double weight;	  /* of its samples in all bins */
		double share;	  /* of that, which is thought to lie in the periods */
		double inside_ns; /* what the bins have given it in this round */
		double votes;
	})
	places;
};

static void free_fitting(struct fitting *f)
{
	free(f->bins);
	pl_vec_free(&f->parts);
	pl_map_free(&f->places);
}

static uint32_t bin_at(const struct fitting *f, uint64_t ns)
{
	return (uint32_t)((ns - f->origin_ns) / f->bin_ns);
}

/* The bins of a period that lies in the range go from bin_at() its start to before this one. */
static uint32_t bin_after(const struct fitting *f, struct pl_period period)
{
	return pl_period_length(period) ? bin_at(f, period.end_ns - 1) + 1 : 0;
}

static double time_in_bin(const struct fitting *f, uint32_t bin, struct pl_period period)
{
	uint64_t start_ns = f->origin_ns + bin * f->bin_ns;

	return (double)pl_period_length(
		pl_overlap(period, (struct pl_period){ start_ns, start_ns + f->bin_ns }));
}

/* The bins are in step with the slices, which in a merged profile start with their rank. */
static int lay_out_bins(struct fitting *f)
{
	const pl_periods *periods = f->fit->periods;
	uint64_t slice_ns = pl_max(pl_min(f->fit->overview->sampling.slice_ns, UINT32_MAX), 1);
	uint64_t start_ns = periods->items->start_ns, phase_ns = 0;
	uint64_t end_ns = periods->items[periods->count - 1].end_ns;

	pl_vec_for_each(slice, &f->fit->slices)
		if (slice->end_ns - slice->start_ns == slice_ns)
			phase_ns = slice->start_ns % slice_ns;
	f->origin_ns = pl_minus(start_ns, (start_ns + slice_ns - phase_ns) % slice_ns);
	f->bin_ns = pl_round_up((end_ns - f->origin_ns) / MOST_BINS + 1, slice_ns);

	size_t count = bin_at(f, end_ns - 1) + 1;

	f->range = (struct pl_period){ f->origin_ns, f->origin_ns + count * f->bin_ns };
	f->bins = calloc(count, sizeof(*f->bins));
	if (!f->bins)
		return pl_fail_memory();
	pl_vec_for_each(period, periods)
		for (uint32_t i = bin_at(f, period->start_ns), end = bin_after(f, *period); i < end;
		     i++)
			f->bins[i].covered_ns += time_in_bin(f, i, *period);
	return 0;
}

static bool is_guess(const struct fitting *f, const struct pl_sample_slice *slice)
{
	return f->fit->guesses && f->fit->guesses[slice->sample];
}

static struct pl_period period_of(const struct fitting *f, const struct pl_sample_slice *slice)
{
	return pl_overlap(f->range, (struct pl_period){ slice->start_ns, slice->end_ns });
}

static double weight_in_bin(const struct fitting *f, uint32_t bin,
			    const struct pl_sample_slice *slice)
{
	return slice->weight * time_in_bin(f, bin, period_of(f, slice)) /
	       (double)(slice->end_ns - slice->start_ns);
}

static void note_sighting(struct fitting *f, const struct pl_sample_slice *slice)
{
	if (is_guess(f, slice))
		return;
	for (uint32_t i = bin_at(f, period_of(f, slice).start_ns),
		      end = bin_after(f, period_of(f, slice));
	     i < end; i++) {
		double weight = weight_in_bin(f, i, slice);

		if (weight > f->bins[i].seen_weight) {
			f->bins[i].seen_weight = weight;
			f->bins[i].seen_place = f->fit->places[slice->sample];
		}
	}
}

static uint32_t place_seen_near(const struct fitting *f, uint32_t bin)
{
	uint32_t end = bin_after(f, f->range);

	for (uint32_t distance = 0; distance <= FARTHEST_SIGHTING; distance++) {
		if (bin >= distance && f->bins[bin - distance].seen_place)
			return f->bins[bin - distance].seen_place;
		if (bin + distance < end && f->bins[bin + distance].seen_place)
			return f->bins[bin + distance].seen_place;
	}
	return 0;
}

static int add_slice(struct fitting *f, const struct pl_sample_slice *slice)
{
	if (slice->weight <= 0)
		return 0;
	for (uint32_t i = bin_at(f, period_of(f, slice).start_ns),
		      end = bin_after(f, period_of(f, slice));
	     i < end; i++) {
		uint32_t seen = is_guess(f, slice) ? place_seen_near(f, i) : 0;
		struct place *place = pl_map_get(&f->places, seen ?: f->fit->places[slice->sample]);

		if (!place)
			return -ENOMEM;

		struct part part = { i, pl_map_id(&f->places, place), slice->sample,
				     weight_in_bin(f, i, slice) };

		place->share = 1;
		place->weight += part.weight;
		if (f->bins[i].covered_ns > 0)
			PL_TRY(pl_vec_push(&f->parts, part));
	}
	return 0;
}

static struct place *place_of(const struct fitting *f, const struct part *part)
{
	return &f->places.items[part->place_id - 1];
}

/* A bin's time in the periods is shared by the claims on it. No part gets more than it has. */
static double time_inside(const struct fitting *f, const struct part *part)
{
	const struct bin *bin = &f->bins[part->bin];
	double granted = place_of(f, part)->share * bin->covered_ns;

	return granted < bin->claimed_ns ? part->weight * granted / bin->claimed_ns : part->weight;
}

static void share_out(struct fitting *f)
{
	pl_vec_for_each(part, &f->parts)
		f->bins[part->bin].claimed_ns = 0;
	pl_vec_for_each(part, &f->parts)
		f->bins[part->bin].claimed_ns += part->weight * place_of(f, part)->share;
	pl_vec_for_each(place, &f->places)
		place->inside_ns = 0;
	pl_vec_for_each(part, &f->parts)
		place_of(f, part)->inside_ns += time_inside(f, part);
}

/* The same, and its share of what the samples of its bin fall short of by chance. */
static double time_filled(const struct fitting *f, const struct part *part)
{
	const struct bin *bin = &f->bins[part->bin];
	double ns = time_inside(f, part);

	if (ns <= 0 || !f->fit->overview->sampling.has_waits)
		return ns;
	return ns * fmin(bin->covered_ns / bin->placed_ns, MOST_FILLING);
}

/* Gives the time that all places have together. */
static double fill_bins(struct fitting *f)
{
	double placed_ns = 0;

	pl_vec_for_each(part, &f->parts)
		f->bins[part->bin].placed_ns += time_inside(f, part);
	pl_vec_for_each(place, &f->places)
		place->inside_ns = 0;
	pl_vec_for_each(part, &f->parts) {
		double ns = time_filled(f, part);

		place_of(f, part)->inside_ns += ns;
		placed_ns += ns;
	}
	return placed_ns;
}

/*
 * Where samples stand for all of a thread's time, a bin has next to none only if a short wait has
 * been put into its neighbour. So the estimates are scaled to the length of the periods.
 */
static int deliver_times(struct fitting *f)
{
	double placed_ns = fill_bins(f), scale = 1;

	if (f->fit->overview->sampling.has_waits && placed_ns > 0)
		scale = (double)pl_periods_length(f->fit->periods) / placed_ns;
	pl_vec_for_each(part, &f->parts) {
		const struct place *place = place_of(f, part);
		struct bin *bin = &f->bins[part->bin];
		double ns = time_filled(f, part);

		if (ns < 1)
			continue;
		if (ns > bin->top_ns) {
			bin->top_ns = ns;
			bin->top_id = part->place_id;
		}
		ns *= fmin(scale, MOST_EXCESS * place->weight / place->inside_ns);
		PL_TRY(f->fit->take_time(part->sample, place->key, ns, f->fit->data));
	}
	return 0;
}

static uint32_t main_place_in(struct fitting *f, struct pl_period period)
{
	const struct place *winner = NULL;
	double without_samples = 0;

	for (uint32_t i = bin_at(f, period.start_ns), end = bin_after(f, period); i < end; i++)
		if (f->bins[i].top_id)
			f->places.items[f->bins[i].top_id - 1].votes = 0;
	for (uint32_t i = bin_at(f, period.start_ns), end = bin_after(f, period); i < end; i++) {
		uint32_t id = f->bins[i].top_id;
		struct place *place = id ? &f->places.items[id - 1] : NULL;

		*(place ? &place->votes : &without_samples) += time_in_bin(f, i, period);
		if (place && (!winner || place->votes > winner->votes))
			winner = place;
	}
	return winner && winner->votes >= without_samples ? winner->key : 0;
}

int pl_run_fit(const struct pl_fit *fit)
{
	pl_cleanup(free_fitting) struct fitting f = { fit };

	if (!fit->periods->count)
		return 0;
	PL_TRY(lay_out_bins(&f));
	pl_vec_for_each(slice, &fit->slices)
		note_sighting(&f, slice);
	pl_vec_for_each(slice, &fit->slices)
		PL_TRY(add_slice(&f, slice));
	share_out(&f);
	for (int round = 1; round < ROUNDS; round++) {
		/* A share never falls to 0, so that a place that is alone in a bin keeps its claim.
		 */
		pl_vec_for_each(place, &f.places)
			place->share = fmax(place->inside_ns / place->weight, 1e-9);
		share_out(&f);
	}
	PL_TRY(deliver_times(&f));
	pl_vec_for_each(period, fit->periods)
		if (fit->take_period)
			PL_TRY(fit->take_period(*period, main_place_in(&f, *period), fit->data));
	return 0;
}
