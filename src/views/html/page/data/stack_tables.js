// The tables by function, line, module and activity, worked out from the selected samples.
import { entryOf, indicesWhere, sumOf } from "../base/lists.js";
import { baseName, signed } from "../base/words.js";
import { Column, shareColumn, textColumn } from "./columns.js";
import { RUNNING } from "./samples.js";

/**
 * @import { Table } from "./rows.js"
 * @import { Scope } from "./scope.js"
 * @import { Grain } from "./stacks.js"
 */

export const NO_STACKS = "This profile has no call stacks. 'perfloom record -- PROGRAM' takes them.";

/**
 * @param {Scope} scope
 * @param {Grain} grain
 */
function nameColumns({ profile: { stacks, labels } }, grain) {
	const { functions, lines } = stacks;
	const text = (/** @type {number} */ cell) => labels.texts[cell];
	const name = (/** @type {number} */ cell) => labels.name(cell);
	if (grain === "module") return [textColumn("module", stacks.moduleTexts, name)];
	if (grain === "function")
		return [textColumn("function", functions.name, name), textColumn("module", functions.module, text)];
	return [
		textColumn("function", stacks.functionNameOfLine, name),
		textColumn("file", lines.file, cell => baseName(text(cell))),
		new Column("line", "line", "id", () => stacks.lineNumbers),
	];
}

/**
 * @param {Scope} scope
 * @param {Grain} grain
 * @returns {Table["leadsTo"]}
 */
function opener({ profile: { stacks } }, grain) {
	return grain === "module"
		? undefined
		: row => ({ fn: grain === "line" ? stacks.lines.function[row] : row, zoom: "", at: "flame" });
}

/**
 * @param {Scope} scope
 * @param {Grain} grain
 * @returns {Table}
 */
function changeTable(scope, grain) {
	const { profile, time } = scope;
	const kind = profile.isTime(time) ? "time" : "count";
	const qualities = { self: profile.qualityOf(time), total: profile.qualityOfCalls(time) };
	const columnsOf = (
		/** @type {"self" | "total"} */ what,
		/** @type {Float64Array} */ old,
		/** @type {Float64Array} */ now,
	) => [
		new Column(what + "_change", what + " change", kind, () => now.map((weight, i) => weight - old[i])).wordedBy(
			change => signed(change, profile.wording(time)),
		),
		new Column("old_" + what, "old " + what, kind, () => old, qualities[what]),
		new Column("new_" + what, "new " + what, kind, () => now, qualities[what]),
	];
	const [old, now] = [scope.oldWeight(), scope.weight()];
	const either = scope.bothWeights().totalBy(grain);
	const selves = columnsOf("self", old.selfBy(grain), now.selfBy(grain));
	const changes = selves[0].cells();
	return {
		columns: [
			...nameColumns(scope, grain),
			...selves,
			...(profile.knowsCallers(time) ? columnsOf("total", old.totalBy(grain), now.totalBy(grain)) : []),
		],
		rows: indicesWhere(either.length, row => either[row]),
		order: row => -Math.abs(changes[row]),
		leadsTo: opener(scope, grain),
	};
}

/**
 * @param {Scope} scope
 * @param {Grain} grain
 * @returns {Table}
 */
export function stackTable(scope, grain) {
	const { profile, time } = scope;
	const { sampling } = profile.run;
	const { leastShare } = profile.data.samples;
	if (!profile.times.length) return { columns: [], rows: [], advice: NO_STACKS };
	if (profile.isDiff) return changeTable(scope, grain);
	const weight = scope.weight();
	const self = weight.selfBy(grain);
	const total = weight.totalBy(grain);
	const kind = profile.isTime(time) ? "time" : "count";
	const quality = profile.qualityOf(time);
	const totalShare = shareColumn("total_share", "total", total, weight.all);
	totalShare.quality = () => (leastShare ? "partial" : profile.hasDrawnCallers(time) ? "estimated" : "measured");
	const totalQuality = leastShare ? "partial" : profile.qualityOfCalls(time);
	const isDrawn = sampling?.thinned && scope.hasRange;
	const hasTotals = profile.knowsCallers(time);
	const columns = [
		shareColumn("self_share", "self", self, weight.all),
		hasTotals && totalShare,
		...nameColumns(scope, grain),
		time === "cpu" &&
			!profile.isExact(time) &&
			new Column(
				"self",
				"samples",
				"count",
				() => scope.count().selfBy(grain),
				isDrawn ? "estimated" : sampling?.countQuality,
			),
		new Column("self_weight", "self " + profile.timeName(time), kind, () => self, quality),
		hasTotals && new Column("weight", "with callees", kind, () => total, totalQuality),
	];
	return {
		columns: columns.filter(column => column !== false),
		rows: indicesWhere(total.length, row => total[row] || self[row]),
		order: row => -self[row] - total[row] / (weight.all + 1),
		leadsTo: opener(scope, grain),
	};
}

/**
 * The columns tell running from waiting, so this table does not follow the kind of time.
 * @param {Scope} scope
 * @returns {Table}
 */
export function activityTable(scope) {
	const { profile } = scope;
	const { samples, labels, activityTime } = profile;
	if (!activityTime)
		return { columns: [], rows: [], advice: "Activities need samples of CPU time. 'perfloom record' takes them." };
	const passes = scope.sieve(activityTime);
	const { weights } = scope.amounts();
	/** @type {Map<number, {activity: number, call: number, wall: number, cpu: number, idle: number}>} */
	const sums = new Map();
	for (let sum = 0; sum < samples.count; sum++) {
		if (!weights[sum] || !passes(sum)) continue;
		const activity = samples.activity[sum];
		const call = samples.call[sum];
		const row = entryOf(sums, call * 256 + activity, () => ({ activity, call, wall: 0, cpu: 0, idle: 0 }));
		row.wall += weights[sum];
		row.cpu += samples.kind[sum] === RUNNING ? weights[sum] : 0;
		row.idle += !scope.thread && samples.isIdleWait(sum) ? weights[sum] : 0;
	}
	const rows = [...sums.values()].sort((a, b) => b.wall - b.idle - (a.wall - a.idle) || b.wall - a.wall);
	const busy = Float64Array.from(rows, row => row.wall - row.idle);
	const quality = profile.qualityOfSums("estimated");
	const columns = [
		shareColumn("share", "share", busy, sumOf(busy)),
		textColumn(
			"activity",
			rows.map(row => row.activity),
			cell => samples.activityNames[cell],
		),
		textColumn(
			"call",
			rows.map(row => row.call),
			cell => labels.texts[cell],
		),
		new Column("wall_ns", "wall", "time", () => rows.map(row => row.wall), quality),
		new Column("cpu_ns", "on a CPU", "time", () => rows.map(row => row.cpu), quality),
	];
	if (rows.some(row => row.idle))
		columns.push(new Column("idle_wall_ns", "in idle threads", "time", () => rows.map(row => row.idle), quality));
	return { columns, rows: [...rows.keys()] };
}
