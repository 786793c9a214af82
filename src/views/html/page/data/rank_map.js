// The figures of the heat map: each rank's time in each activity or region, and the ranks that stand out.
import { entryOf, median } from "../base/lists.js";

/**
 * @import { Scope } from "./scope.js"
 *
 * @typedef {{name: string, times: Float64Array, median: number}} RankRow `times` has one for each rank.
 */

const MOST_ROWS = 24;
const MOST_ODD_RANKS = 3;

/** @typedef {Map<number, Map<number, number>>} Times For each row, the time of each rank that has any, by its place. */

/**
 * Gives the function that adds a thread's time to the row of a key.
 * @param {Scope} scope
 * @param {Times} rows
 */
function adder({ profile: { labels } }, rows) {
	const places = new Map(labels.ranks.map((rank, place) => [rank, place]));
	const placeOfThread = Int32Array.from(labels.threads, thread => places.get(thread?.rank) ?? -1);
	const newRow = () => new Map();
	return (/** @type {number} */ key, /** @type {number} */ thread, /** @type {number} */ ns) => {
		const place = placeOfThread[thread];
		if (!ns || !(place >= 0)) return;
		const row = entryOf(rows, key, newRow);
		row.set(place, (row.get(place) ?? 0) + ns);
	};
}

/**
 * @param {Scope} scope
 * @param {Times} rows
 */
function addActivities(scope, rows) {
	const { samples, activityTime = "wall" } = scope.profile;
	const { weights } = scope.amounts();
	const add = adder(scope, rows);
	const passes = scope.sieve(activityTime, null);
	for (let sum = 0; sum < samples.count; sum++)
		if (passes(sum) && !samples.isIdleWait(sum)) add(samples.activity[sum], samples.thread[sum], weights[sum]);
}

/**
 * @param {Scope} scope
 * @param {Times} rows
 */
function addRegions(scope, rows) {
	const { spans } = scope.profile;
	const stored = scope.profile.table("region", "rank");
	const add = adder(scope, rows);
	const isInside = (/** @type {number} */ region) => !scope.regions || scope.regions[region];
	if (scope.hasRange && spans.length) {
		for (let i = 0; i < spans.length; i++)
			if (isInside(spans.region[i])) add(spans.region[i], spans.thread[i], spans.timeInside(i, scope));
		return;
	}
	const threads = stored.cells("thread_id");
	const times = stored.cells("wall_ns");
	stored.cells("region_id").forEach((region, row) => isInside(region) && add(region, threads[row], times[row]));
}

/**
 * A rank stands out if it is far from the median, both beside the other ranks and beside the time of a usual rank.
 * @param {RankRow[]} rows
 * @param {number} usual
 */
function findOddRanks(rows, usual) {
	const odd = rows.flatMap(row => {
		const spread = median(row.times.map(ns => Math.abs(ns - row.median)));
		return Array.from(row.times, (ns, place) => ({ row, place, excess: ns - row.median })).filter(
			({ excess }) => Math.abs(excess) > Math.max(6 * spread, usual / 20),
		);
	});
	// What a rank does more of says why, and what it does less of is only the result.
	const size = (/** @type {number} */ excess) => (excess > 0 ? excess : -excess / 2);
	odd.sort((a, b) => size(b.excess) - size(a.excess));
	const seen = new Set();
	return odd.filter(({ place }) => !seen.has(place) && seen.add(place)).slice(0, MOST_ODD_RANKS);
}

/**
 * @param {Scope} scope
 * @param {string} by "activity" or "region"
 */
export function rankMap(scope, by) {
	const { samples, labels } = scope.profile;
	const byRegion = by === "region";
	const { length } = labels.ranks;
	/** @type {Times} */
	const sums = new Map();
	(byRegion ? addRegions : addActivities)(scope, sums);
	const timesOf = (/** @type {Map<number, number>} */ known) => {
		const times = new Float64Array(length);
		known.forEach((ns, place) => (times[place] = ns));
		return times;
	};
	// Each rank may have regions of its own, so only the rows that are shown get a cell for every rank.
	const all = Array.from(sums, ([key, known]) => ({
		key,
		known,
		median: 2 * known.size < length ? 0 : median(timesOf(known)),
		most: [...known.values()].reduce((a, b) => Math.max(a, b)),
		least: known.size < length ? 0 : [...known.values()].reduce((a, b) => Math.min(a, b)),
	}));
	// If there are too many, those in which the ranks differ most are kept.
	const rows = all
		.sort((a, b) => b.most - b.least - (a.most - a.least))
		.slice(0, MOST_ROWS)
		.sort((a, b) => b.median - a.median || b.most - a.most)
		.map(({ key, known, ...figures }) => ({
			name: byRegion ? labels.regionPath(key) : samples.activityNames[key],
			times: timesOf(known),
			...figures,
		}));
	const usual = all.reduce((ns, row) => (byRegion ? Math.max(ns, row.median) : ns + row.median), 0);
	// Full colour takes the largest difference, but at least a fifth of a rank's time, so that noise stays pale.
	const scale = rows.reduce((ns, row) => Math.max(ns, row.most - row.median, row.median - row.least), usual / 5) || 1;
	return { rows, scale, omitted: all.length - rows.length, odd: findOddRanks(rows, usual) };
}
