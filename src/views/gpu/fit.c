#include "views/gpu/fit.h"

#include <float.h>
#include <math.h>

#include "base/error.h"

#define ROUNDS 24
#define MOST_BINS (1 << 18)
#define FARTHEST_SIGHTING 5 /* in bins */

/* By chance, a bin or a place may have had this many times the time of its samples. */
#define MOST_FILLING 4
#define MOST_EXCESS 1.25

/* A place gets at most this many times what the bins have given it. */
#define MOST_SCALE 2

/* The time from the first period to the last is cut into bins of one slice, or of several. */
struct bin {
	double covered_ns; /* by the periods */
	double claimed_ns; /* by its parts, in this round */
	double placed_ns;  /* what they have got in the end */
	double top_ns;
	double seen_weight;	 /* of the running samples */
	double guessed_weight;	 /* of the guesses that such samples are to share */
	uint32_t guess;		 /* one of those guesses */
	uint32_t first_sighting; /* an index */
	uint32_t top_id;	 /* of the place that has the largest part */
};

/* What a sample has in a bin of which the periods cover any. */
struct part {
	uint32_t bin, place_id, sample;
	double weight;
};

/* What the running samples of a place have in any bin. */
struct sighting {
	uint32_t bin, place;
	double weight;
};

struct fitting {
	const struct pl_fit *fit;
	uint64_t origin_ns, bin_ns;
	struct pl_period range;
	struct bin *bins;
	PL_VEC(struct part) parts;
	PL_VEC(struct sighting) sightings; /* by bin */
	PL_MAP(struct place {
		uint32_t key;
		double weight;	    /* of its samples in all bins */
		double share;	    /* of that, which is thought to lie in the periods */
		double inside_ns;   /* what the bins have given it in this round */
		double sure_weight; /* the part of its weight that is no guess */
		double granted_ns;  /* what it gets in the end */
		double votes;
	})
	places;
};

static void free_fitting(struct fitting *f)
{
	free(f->bins);
	pl_vec_free(&f->parts);
	pl_vec_free(&f->sightings);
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

static enum pl_fit_state state_of(const struct fitting *f, uint32_t sample)
{
	return f->fit->states ? f->fit->states[sample] : PL_FIT_BLOCKED;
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

static int add_sightings(struct fitting *f, const struct pl_sample_slice *slice)
{
	if (state_of(f, slice->sample) != PL_FIT_RUNNING || slice->weight <= 0)
		return 0;
	for (uint32_t i = bin_at(f, period_of(f, slice).start_ns),
		      end = bin_after(f, period_of(f, slice));
	     i < end; i++) {
		struct sighting sighting = { i, f->fit->places[slice->sample],
					     weight_in_bin(f, i, slice) };

		f->bins[i].seen_weight += sighting.weight;
		PL_TRY(pl_vec_push(&f->sightings, sighting));
	}
	return 0;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return pl_compare(a->bin, b->bin) ?: pl_compare(a->place, b->place);
}

static int find_sightings(struct fitting *f)
{
	pl_vec_for_each(slice, &f->fit->slices)
		PL_TRY(add_sightings(f, slice));
	pl_vec_sort(&f->sightings, compare_sightings);

	size_t kept = 0;

	pl_vec_for_each(next, &f->sightings) {
		if (kept && compare_sightings(&f->sightings.items[kept - 1], next) == 0)
			f->sightings.items[kept - 1].weight += next->weight;
		else
			f->sightings.items[kept++] = *next;
	}
	f->sightings.count = kept;
	for (size_t i = f->sightings.count; i--;)
		f->bins[f->sightings.items[i].bin].first_sighting = (uint32_t)i;
	return 0;
}

static uint32_t first_bin_near(uint32_t bin)
{
	return bin > FARTHEST_SIGHTING ? bin - FARTHEST_SIGHTING : 0;
}

static uint32_t bin_after_near(const struct fitting *f, uint32_t bin)
{
	return pl_min(bin + FARTHEST_SIGHTING + 1, bin_after(f, f->range));
}

static double weight_seen_near(const struct fitting *f, uint32_t bin)
{
	double weight = 0;

	for (uint32_t i = first_bin_near(bin), end = bin_after_near(f, bin); i < end; i++)
		weight += f->bins[i].seen_weight;
	return weight;
}

static int add_part(struct fitting *f, uint32_t bin, uint32_t key, uint32_t sample, double weight)
{
	struct place *place = pl_map_get(&f->places, key);

	if (!place)
		return -ENOMEM;
	place->share = 1;
	place->weight += weight;
	if (state_of(f, sample) != PL_FIT_GUESSED)
		place->sure_weight += weight;
	if (f->bins[bin].covered_ns <= 0)
		return 0;
	return pl_vec_push(&f->parts,
			   (struct part){ bin, pl_map_id(&f->places, place), sample, weight });
}

static int add_slice(struct fitting *f, const struct pl_sample_slice *slice)
{
	if (slice->weight <= 0)
		return 0;
	for (uint32_t i = bin_at(f, period_of(f, slice).start_ns),
		      end = bin_after(f, period_of(f, slice));
	     i < end; i++) {
		double weight = weight_in_bin(f, i, slice);

		if (state_of(f, slice->sample) == PL_FIT_GUESSED && weight_seen_near(f, i) > 0) {
			f->bins[i].guessed_weight += weight;
			f->bins[i].guess = slice->sample;
		} else {
			PL_TRY(add_part(f, i, f->fit->places[slice->sample], slice->sample,
					weight));
		}
	}
	return 0;
}

/* The longer a function runs, the more often it loses its CPU. So each gets its part of a guess. */
static int spread_guesses(struct fitting *f, uint32_t index)
{
	const struct bin *bin = &f->bins[index];
	uint32_t first = first_bin_near(index), end = bin_after_near(f, index);

	if (bin->guessed_weight <= 0)
		return 0;

	double factor = bin->guessed_weight / weight_seen_near(f, index);

	while (f->bins[first].seen_weight <= 0)
		first++;
	for (size_t i = f->bins[first].first_sighting;
	     i < f->sightings.count && f->sightings.items[i].bin < end; i++)
		PL_TRY(add_part(f, index, f->sightings.items[i].place, bin->guess,
				factor * f->sightings.items[i].weight));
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

static void fill_bins(struct fitting *f)
{
	pl_vec_for_each(part, &f->parts)
		f->bins[part->bin].placed_ns += time_inside(f, part);
	pl_vec_for_each(place, &f->places)
		place->inside_ns = 0;
	pl_vec_for_each(part, &f->parts)
		place_of(f, part)->inside_ns += time_filled(f, part);
}

static double scaled(const struct place *place, double scale, bool with_guesses)
{
	return fmax(place->granted_ns, fmin(scale * place->inside_ns,
					    with_guesses ? place->weight : place->sure_weight));
}

/* Scales the places to `wanted_ns`, as far as their weights allow, and gives their sum. */
static double grant(struct fitting *f, double wanted_ns, bool with_guesses)
{
	double low = 0, high = MOST_SCALE, ns = 0;

	for (int i = 0; i < DBL_MANT_DIG; i++) {
		double middle = (low + high) / 2;

		ns = 0;
		pl_vec_for_each(place, &f->places)
			ns += scaled(place, middle, with_guesses);
		*(ns < wanted_ns ? &low : &high) = middle;
	}
	pl_vec_for_each(place, &f->places)
		place->granted_ns = scaled(place, low, with_guesses);
	return ns;
}

/*
 * Where samples stand for all of a thread's time, a bin has next to none only if a short wait has
 * been put into its neighbour. So the estimates are scaled to the length of the periods. The time
 * that was seen in a place comes first, so that no guess displaces it. Gives the factor that is
 * still missing then.
 */
static double scale_to_periods(struct fitting *f)
{
	double wanted_ns = (double)pl_periods_length(f->fit->periods);

	grant(f, wanted_ns, false);

	double granted_ns = grant(f, wanted_ns, true);

	return granted_ns > 0 ? fmin(wanted_ns / granted_ns, MOST_EXCESS) : 1;
}

static int deliver_times(struct fitting *f)
{
	bool is_scaled = f->fit->overview->sampling.has_waits;

	fill_bins(f);

	double excess = is_scaled ? scale_to_periods(f) : 1;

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
		if (is_scaled)
			ns *= excess * place->granted_ns / place->inside_ns;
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
	PL_TRY(find_sightings(&f));
	pl_vec_for_each(slice, &fit->slices)
		PL_TRY(add_slice(&f, slice));
	for (uint32_t i = 0, end = bin_after(&f, f.range); i < end; i++)
		PL_TRY(spread_guesses(&f, i));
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
