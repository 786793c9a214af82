// Things with a start and an end of their own: the calls of regions, and the kernels and copies of GPUs.

/**
 * @import { Stored } from "./columns.js"
 * @import { Packed } from "./format.js"
 * @import { Labels } from "./labels.js"
 * @import { Scope } from "./scope.js"
 */

/** @type {Record<string, string>} */
const NAME_COLUMNS = { span: "name", dispatch: "kernel", copy: "direction" };

/**
 * The first items are the rows of a table. If the page could not hold all rows, runs follow,
 * each of which stands for several calls of one name.
 */
export class Calls {
	/**
	 * @param {Stored} table
	 * @param {Packed} packed
	 * @param {Labels} labels
	 */
	constructor(table, packed, labels) {
		const { view, runs: places } = table.about;
		const runs = places && packed.list(places);
		const join = (/** @type {string} */ name, /** @type {Float64Array | undefined} */ more) => {
			const all = new Float64Array(table.count + (more?.length ?? 0));
			all.set(table.cells(name));
			all.set(more ?? [], table.count);
			return all;
		};
		this.view = view;
		this.table = table;
		this.labels = labels;
		this.runs = runs;
		this.ofGpu = view !== "span";
		this.start = join("start_ns", runs?.start);
		this.end = join("end_ns", runs?.end);
		this.thread = new Int32Array(join("thread_id", runs?.thread));
		this.region = new Int32Array(join("region_id", runs?.region));
		this.nameText = new Int32Array(join(NAME_COLUMNS[view] ?? "", runs?.name));
		this.device = new Int32Array(this.ofGpu ? join("device_id", runs?.device) : []);
		this.queue = new Int32Array(this.ofGpu ? join("queue", runs?.queue) : []);
		this.length = this.start.length;
		// A region that never ended has lasted as long as its thread.
		for (let i = 0; i < table.count && !this.ofGpu; i++)
			if (Number.isNaN(this.end[i])) this.end[i] = Math.max(this.start[i], labels.threads[this.thread[i]].end);
	}

	/** @param {number} i */
	isRun(i) {
		return i >= this.table.count;
	}

	/** @param {number} i */
	isTimed(i) {
		return this.start[i] <= this.end[i];
	}

	/** @param {number} i */
	isOpen(i) {
		return !this.ofGpu && !this.isRun(i) && Number.isNaN(this.table.cells("end_ns")[i]);
	}

	/** @param {number} i */
	count(i) {
		return this.runs && this.isRun(i) ? this.runs.count[i - this.table.count] : 1;
	}

	/**
	 * The length of an item's shortest or longest call.
	 * @param {number} i
	 * @param {"shortest" | "longest"} which
	 */
	extreme(i, which) {
		return this.runs && this.isRun(i) ? this.runs[which][i - this.table.count] : this.end[i] - this.start[i];
	}

	/**
	 * The part of an item's period in which its calls went on.
	 * @param {number} i
	 */
	density(i) {
		return this.runs && this.isRun(i)
			? this.runs.busy[i - this.table.count] / (this.end[i] - this.start[i] || 1)
			: 1;
	}

	/**
	 * @param {number} i
	 * @param {{from: number, to: number}} range
	 */
	timeInside(i, { from, to }) {
		return Math.max(Math.min(this.end[i], to) - Math.max(this.start[i], from), 0) * this.density(i) || 0;
	}

	/** @param {number} i */
	name(i) {
		const name = this.labels.name(this.nameText[i]);
		return this.view === "copy" && name !== "fill" ? "copy " + name : name;
	}

	/**
	 * When the host asked for a kernel or a copy.
	 * @param {number} i
	 */
	launch(i) {
		return this.ofGpu && !this.isRun(i) ? this.table.cells("launch_ns")[i] : NaN;
	}

	/**
	 * Gives the items in a selection. As in `report`, one that overlaps the range is in it.
	 * @param {Scope} scope
	 */
	within({ threads, regions, from, to, hasRange, call }, count = this.length) {
		const { start, end, thread, region } = this;
		if (call?.calls.ofGpu && this.ofGpu) return Uint32Array.from(call.calls === this ? [call.index] : []);
		// What a call of a region has launched may run after the call has returned.
		const byLaunch = call && this.ofGpu;
		const nrRows = this.table.count;
		const items = new Uint32Array(count);
		let length = 0;
		for (let i = 0; i < count; i++) {
			if (!threads[thread[i]] || (regions && !regions[region[i]])) continue;
			const goesByLaunch = hasRange && i < nrRows && (byLaunch || !(start[i] <= end[i]));
			if (
				goesByLaunch
					? this.launch(i) >= from && this.launch(i) < to
					: !hasRange || (end[i] >= from && start[i] < to)
			)
				items[length++] = i;
		}
		return items.subarray(0, length);
	}
}

/** @param {Float64Array} times */
function isRising(times) {
	for (let i = 1; i < times.length; i++) if (times[i] < times[i - 1]) return false;
	return true;
}

/**
 * Gives the periods in which any of the calls went on, as starts and ends in turn. Runs are left out.
 * @param {[Calls, ArrayLike<number>][]} groups Calls, and the indices of those that count.
 */
export function busyPeriods(groups) {
	const most = groups.reduce((sum, [, items]) => sum + items.length, 0);
	const starts = new Float64Array(most);
	const ends = new Float64Array(most);
	let count = 0;
	for (const [calls, items] of groups) {
		for (let at = 0; at < items.length; at++) {
			if (!calls.isRun(items[at]) && calls.isTimed(items[at])) {
				starts[count] = calls.start[items[at]];
				ends[count++] = calls.end[items[at]];
			}
		}
	}
	// If both are sorted apart, there is a gap wherever an end comes before the next start.
	for (const times of [starts.subarray(0, count), ends.subarray(0, count)]) if (!isRising(times)) times.sort();
	const periods = new Float64Array(2 * count);
	let length = 0;
	for (let i = 0; i < count; i++) {
		if (!i || starts[i] > ends[i - 1]) {
			periods[length] = starts[i];
			length += 2;
		}
		periods[length - 1] = ends[i];
	}
	return periods.subarray(0, length);
}

/**
 * Finds the call that took longest beside the others of its region, if that made a difference to the run.
 * A stall shows in every region round it too, so the innermost one that has nearly all of it is taken.
 * @param {Calls} spans
 * @param {number} wall
 */
export function findStall(spans, wall) {
	const { start, end, region } = spans;
	const { regionDepths } = spans.labels;
	const regions = regionDepths.length;
	const counts = new Float64Array(regions);
	const sums = new Float64Array(regions);
	const longest = new Int32Array(regions).fill(-1);
	for (let i = 0; i < spans.length; i++) {
		const id = region[i];
		const rival = longest[id];
		counts[id] += spans.count(i);
		sums[id] += (end[i] - start[i]) * spans.density(i);
		if (!spans.isRun(i) && (rival < 0 || end[i] - start[i] > end[rival] - start[rival])) longest[id] = i;
	}
	const stalls = Array.from(longest, (index, id) => {
		const ns = end[index] - start[index];
		const usual = (sums[id] - ns) / (counts[id] - 1);
		return { index, ns, usual, excess: ns - usual, depth: regionDepths[id], count: counts[id] };
	}).filter(({ ns, usual, excess, count }) => count >= 4 && ns > 4 * usual && excess > wall / 50);
	const worst = stalls.reduce((most, { excess }) => Math.max(most, excess), 0);
	return stalls
		.filter(({ excess }) => excess > 0.8 * worst)
		.sort((a, b) => b.depth - a.depth)
		.at(0);
}
