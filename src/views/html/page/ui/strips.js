// What a lane of the timeline holds, summed up for each column of pixels.
import { firstWhere } from "../base/lists.js";
import { WAITING } from "../data/samples.js";

/**
 * @import { DeviceUse, Track } from "../data/lanes.js"
 * @import { Task } from "../data/labels.js"
 * @import { Profile } from "../data/profile.js"
 *
 * @typedef {{left: number, right: number, width: number}} Axis The times at its ends, and its pixels.
 */

/** How much of each column some periods cover, layer by layer. A period takes the same time however long it is. */
export class Strip {
	/** @param {Axis} axis */
	constructor({ left, right, width }) {
		this.left = left;
		this.width = width;
		this.scale = width / (right - left);
		/** Until it is finished, each cell holds its difference from the one before. @type {Float64Array[]} */
		this.layers = [];
	}

	/**
	 * @param {number} layer
	 * @param {number} start
	 * @param {number} end
	 * @param {number} density
	 */
	add(layer, start, end, density) {
		const from = Math.max((start - this.left) * this.scale, 0);
		const to = Math.min((end - this.left) * this.scale, this.width);
		if (!(from < to)) return;
		const steps = (this.layers[layer] ??= new Float64Array(this.width + 2));
		const first = from | 0;
		const last = to | 0;
		steps[first] += density * (first + 1 - from);
		steps[first + 1] += density * (from - first);
		steps[last] -= density * (last + 1 - to);
		steps[last + 1] -= density * (to - last);
	}

	/** Gives the layers, and the sum of all in each column. */
	finish() {
		const sums = new Float64Array(this.width);
		this.layers.forEach(cells => {
			for (let x = 0, level = 0; x < this.width; x++) {
				level += cells[x];
				sums[x] += cells[x] = level > 1e-7 ? level : 0;
			}
		});
		return { layers: this.layers, sums };
	}
}

/** @typedef {ReturnType<Strip["finish"]>} Layers */

/**
 * Has a layer for each activity. A wait is booked when a look has found it, so a slice can hold more than its own
 * length after some that hold nothing. It is then drawn over those too.
 * @param {Profile} profile
 * @param {Task[]} threads
 * @param {Axis} axis
 * @param {boolean} withIdleWaits
 */
export function activityStrip(profile, threads, axis, withIdleWaits) {
	const { samples } = profile;
	const { sum, start, length, weight, slice } = samples.hostMoments;
	const strip = new Strip(axis);
	const addsUp = profile.activityTime === "wall";
	const { activity, kind } = samples;
	for (const thread of threads) {
		const end = samples.hostMoments.firstOf(thread.id + 1);
		const skipsWaits = !withIdleWaits && samples.isIdle[thread.id];
		let covered = thread.start;
		for (
			let first = samples.hostMoments.firstOf(thread.id), next;
			first < end && covered <= axis.right;
			first = next
		) {
			let booked = 0;
			for (next = first; next < end && start[next] === start[first] && length[next] === length[first]; next++)
				booked += weight[next];
			const reach = addsUp ? Math.max(booked, slice) : slice;
			const to = length[first] ? start[first] + length[first] : Math.min(start[first] + slice / 2, thread.end);
			const from = length[first] ? start[first] : Math.max(start[first] + slice / 2 - reach, covered);
			const whole = length[first] || (addsUp ? booked : slice);
			// Neighbours with one activity are added as one.
			for (let i = first, part = 0; i < next && to >= axis.left; i++) {
				if (!skipsWaits || kind[sum[i]] !== WAITING) part += weight[i];
				if (!part || (i + 1 < next && activity[sum[i + 1]] === activity[sum[i]])) continue;
				strip.add(activity[sum[i]], from, to, part / whole);
				part = 0;
			}
			covered = Math.max(covered, to);
		}
	}
	return strip.finish();
}

/**
 * Has a layer for kernels, and one for copies.
 * @param {DeviceUse[]} uses
 * @param {Axis} axis
 */
export function deviceStrip(uses, axis) {
	const strip = new Strip(axis);
	uses.forEach(({ calls, periods, runs }, layer) => {
		const first = 2 * firstWhere(periods.length / 2, i => periods[2 * i + 1] >= axis.left);
		for (let i = first; periods[i] <= axis.right; i += 2) strip.add(layer, periods[i], periods[i + 1], 1);
		for (const run of runs) strip.add(layer, calls.start[run], calls.end[run], calls.density(run));
	});
	return strip.finish();
}

/** Calls that are narrower than this are drawn as the teeth of a comb, each of which is as wide. */
export const TOOTH = 3;

/**
 * Gives a track's calls that are wide enough for a bar. The others are counted for each tooth, with the longest.
 * @param {Track} track
 * @param {Axis} axis
 */
export function combOf({ calls, items, runs }, { left, right, width }) {
	const { start, end } = calls;
	const step = ((right - left) * TOOTH) / width;
	const teeth = Math.ceil(width / TOOTH);
	const counts = new Float64Array(teeth);
	const busy = new Float64Array(teeth);
	const longest = new Int32Array(teeth).fill(-1);
	const bars = [];
	const toothAt = (/** @type {number} */ ns) => Math.min(Math.max((ns - left) / step, 0), teeth - 1) | 0;
	for (let at = firstWhere(items.length, i => end[items[i]] >= left); at < items.length; at++) {
		const item = items[at];
		const length = end[item] - start[item];
		if (start[item] > right) break;
		if (length >= step) {
			bars.push(item);
			continue;
		}
		const tooth = toothAt(start[item] + length / 2);
		const rival = longest[tooth];
		counts[tooth]++;
		busy[tooth] += length;
		if (rival < 0 || length > end[rival] - start[rival]) longest[tooth] = item;
	}
	// Where the calls of a run lie is not known, so they are spread evenly.
	const isMerged = new Uint8Array(teeth);
	for (const run of runs.filter(each => end[each] >= left && start[each] <= right)) {
		const part = Math.min(step / (end[run] - start[run]), 1);
		for (
			let tooth = toothAt(start[run]);
			tooth <= toothAt(end[run] - step / 2) || tooth === toothAt(start[run]);
			tooth++
		) {
			counts[tooth] += part * calls.count(run);
			busy[tooth] += part * (end[run] - start[run]) * calls.density(run);
			isMerged[tooth] = 1;
			if (longest[tooth] < 0) longest[tooth] = run;
		}
	}
	return { bars, counts, busy, longest, isMerged, step };
}

/** @typedef {ReturnType<typeof combOf>} Comb */
