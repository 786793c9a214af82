// The tables by region, kernel and device for a part of the run, worked out from its calls and launches.
import { entryOf } from "../base/lists.js";
import { busyPeriods } from "./calls.js";
import { Column, shareColumn, textColumn } from "./columns.js";

/**
 * @import { Calls } from "./calls.js"
 * @import { Table } from "./rows.js"
 * @import { Scope } from "./scope.js"
 */

/**
 * The launches of a single call count whole, wherever they ran.
 * @param {Scope} scope
 */
const gpuRange = scope => (scope.call ? { from: 0, to: Infinity } : scope);

/**
 * Sums up the selected calls by a key. `inside` is only the time that lies in the range.
 * @param {Scope} scope
 * @param {Calls} calls
 * @param {Int32Array} keys For each call.
 */
function sumCalls(scope, calls, keys) {
	/**
	 * @type {Map<number, {key: number, count: number, timed: number, inside: number, whole: number, min: number, max:
	 *   number}>}
	 */
	const sums = new Map();
	const range = calls.ofGpu ? gpuRange(scope) : scope;
	const items = calls.within(scope);
	for (let at = 0; at < items.length; at++) {
		const i = items[at];
		let sum = sums.get(keys[i]);
		if (!sum)
			sums.set(keys[i], (sum = { key: keys[i], count: 0, timed: 0, inside: 0, whole: 0, min: NaN, max: NaN }));
		sum.count += calls.count(i);
		if (!calls.isTimed(i)) continue;
		const length = calls.end[i] - calls.start[i];
		sum.timed += calls.count(i);
		sum.inside += calls.timeInside(i, range);
		sum.whole += length * calls.density(i);
		if (!(sum.min < calls.extreme(i, "shortest"))) sum.min = calls.extreme(i, "shortest");
		if (!(sum.max > calls.extreme(i, "longest"))) sum.max = calls.extreme(i, "longest");
	}
	return sums;
}

/**
 * A run that a range cuts gives only an estimate.
 * @param {Scope} scope
 * @param {Calls} calls
 */
const qualityOfCalls = (scope, calls) =>
	scope.profile.qualityOfSums(calls.runs && scope.hasRange ? "estimated" : "measured");

/**
 * Gives the function that makes a column of times for some rows.
 * @template Row
 * @param {Row[]} rows
 * @param {import("../base/words.js").Quality} quality
 * @returns {(name: string, heading: string, pick: (row: Row) => number) => Column}
 */
const timeColumns = (rows, quality) => (name, heading, pick) =>
	new Column(name, heading, "time", () => rows.map(row => Math.round(pick(row))), quality);

/**
 * @param {Scope} scope
 * @returns {Table & {regions: number[]}}
 */
export function regionsOfRange(scope) {
	const { spans, labels } = scope.profile;
	const sums = sumCalls(scope, spans, spans.region);
	/** @type {Map<number, number[]>} */
	const children = new Map();
	const inside = (/** @type {number} */ id) => sums.get(id)?.inside ?? 0;
	for (const id of sums.keys())
		entryOf(children, sums.has(labels.regionParents[id]) ? labels.regionParents[id] : 0, () => []).push(id);
	const regions = [];
	for (let todo = [0], id; (id = todo.pop()) !== undefined;) {
		regions.push(id);
		for (const child of children.get(id)?.sort((a, b) => inside(a) - inside(b)) ?? []) todo.push(child);
	}
	const rows = regions.flatMap(id => sums.get(id) ?? []);
	const quality = qualityOfCalls(scope, spans);
	const self = (/** @type {number} */ key) =>
		(children.get(key) ?? []).reduce((rest, id) => rest - inside(id), inside(key));
	const timeColumn = timeColumns(rows, quality);
	return {
		regions: rows.map(row => row.key),
		rows: [...rows.keys()],
		columns: [
			textColumn(
				"region",
				rows.map(row => row.key),
				id => "  ".repeat(Math.min(labels.regionDepths[id], 16)) + labels.regionName(id),
			),
			new Column("calls", "calls", "count", () => rows.map(row => row.count), quality),
			timeColumn("wall_ns", "wall", row => row.inside),
			timeColumn("self_wall_ns", "self", row => Math.max(self(row.key), 0)),
			timeColumn("min_wall_ns", "shortest", row => row.min),
			timeColumn("max_wall_ns", "longest", row => row.max),
		],
		remarks: ["These are the calls that overlap the range. Wall and self are only the time inside it."],
	};
}

/**
 * @param {Scope} scope
 * @returns {Table}
 */
export function kernelsOfScope(scope) {
	const { kernels, labels } = scope.profile;
	const quality = qualityOfCalls(scope, kernels);
	const rows = [...sumCalls(scope, kernels, kernels.nameText).values()].sort((a, b) => b.inside - a.inside);
	const timeColumn = timeColumns(rows, quality);
	const total = timeColumn("total_ns", "total", row => (row.timed ? row.inside : NaN));
	total.quality = row => (rows[row].timed < rows[row].count ? "partial" : quality);
	return {
		rows: [...rows.keys()],
		columns: [
			textColumn(
				"kernel",
				rows.map(row => row.key),
				cell => labels.name(cell),
			),
			new Column("calls", "calls", "count", () => rows.map(row => row.count), quality),
			total,
			timeColumn("mean_ns", "mean", row => Math.floor(row.whole / row.timed)),
			timeColumn("min_ns", "min", row => row.min),
			timeColumn("max_ns", "max", row => row.max),
		],
	};
}

/**
 * The time in which any of the calls went on.
 * @param {[Calls, number[]][]} groups
 * @param {{from: number, to: number}} range
 */
function busyTime(groups, range) {
	const periods = busyPeriods(groups);
	let ns = 0;
	for (let i = 0; i < periods.length; i += 2)
		ns += Math.max(Math.min(periods[i + 1], range.to) - Math.max(periods[i], range.from), 0);
	for (const [calls, items] of groups.filter(([each]) => each.runs))
		for (const i of items) ns += calls.isRun(i) ? calls.timeInside(i, range) : 0;
	return ns;
}

/**
 * @param {Scope} scope
 * @returns {Table}
 */
export function devicesOfScope(scope) {
	const { profile } = scope;
	const stored = profile.table("device");
	const range = gpuRange(scope);
	const selected = profile.gpuCalls.map(calls => {
		const byDevice = profile.labels.devices.map(() => /** @type {number[]} */ ([]));
		calls.within(scope).forEach(i => byDevice[calls.device[i]].push(i));
		return byDevice;
	});
	const rows = Array.from(stored.cells("device_id"), (device, row) => {
		/** @type {[Calls, number[]][]} */
		const groups = profile.gpuCalls.map((calls, i) => [calls, selected[i][device] ?? []]);
		const at = (/** @type {string} */ name) => stored.cells(name)[row];
		const [kernels, copies] = groups.map(group => busyTime([group], range));
		const busy = kernels && copies ? busyTime(groups, range) : kernels + copies;
		const used = Math.max(Math.min(at("end_ns"), range.to) - Math.max(at("start_ns"), range.from), 0);
		// A device is idle for no thread or region in particular, and the page does not know when it was paused.
		const knowsIdle = !scope.hasOwner && !scope.region && !at("paused_ns") && !at("unknown_ns");
		return { device, used, busy, idle: knowsIdle ? Math.max(used - busy, 0) : NaN, kernels, copies };
	});
	const quality = profile.qualityOfSums(profile.gpuCalls.some(calls => calls.runs) ? "estimated" : "measured");
	const timeColumn = timeColumns(rows, quality);
	return {
		rows: [...rows.keys()].filter(row => rows[row].busy || rows[row].idle),
		columns: [
			textColumn(
				"device",
				rows.map(row => row.device),
				cell => profile.labels.devices[cell],
			),
			shareColumn(
				"idle_share",
				"idle share",
				Float64Array.from(rows, row => row.idle / row.used),
				1,
			),
			timeColumn("busy_ns", "busy", row => row.busy),
			timeColumn("idle_ns", "idle", row => row.idle),
			timeColumn("kernel_ns", "kernels", row => row.kernels),
			timeColumn("copy_ns", "copies", row => row.copies),
		],
	};
}
