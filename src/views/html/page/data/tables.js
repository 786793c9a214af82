// The views of `perfloom report`, each narrowed to the selection as far as the profile allows.
import { indicesWhere } from "../base/lists.js";
import { humanCount, printable, sentence } from "../base/words.js";
import { devicesOfScope, kernelsOfScope, regionsOfRange } from "./call_tables.js";
import { Column, textColumn } from "./columns.js";
import { callName } from "./scope.js";
import { activityTable, stackTable } from "./stack_tables.js";

/**
 * @import { Calls } from "./calls.js"
 * @import { Stored } from "./columns.js"
 * @import { Profile } from "./profile.js"
 * @import { Table } from "./rows.js"
 * @import { Scope } from "./scope.js"
 */

const VIEWS = [
	"function",
	"line",
	"module",
	"activity",
	"region",
	"span",
	"kernel",
	"dispatch",
	"copy",
	"device",
	"idle",
	"process",
	"thread",
	"event",
	"metric",
];

/**
 * Gives the views that a page has tabs for, and whether each has any rows.
 * @param {Profile} profile
 */
export function listViews(profile) {
	return VIEWS.map(view => ({
		view,
		hasRows:
			profile.table(view) !== profile.noTable
				? profile.table(view).count > 0
				: view === "activity"
					? Boolean(profile.activityTime)
					: VIEWS.indexOf(view) < 3 && profile.times.length > 0,
	})).filter(({ hasRows }) => hasRows || !profile.isDiff);
}

/**
 * @param {Stored} stored
 * @param {ArrayLike<number>} rows
 * @returns {Table}
 */
function storedTable(stored, rows = indicesWhere(stored.count, () => true)) {
	const { view, all, thinned, missing, howToGet = "" } = stored.about;
	return {
		columns: stored.shown,
		rows,
		advice: stored.count ? undefined : missing ? sentence(printable(missing)) : `No ${view} to show. ${howToGet}`,
		remarks: [
			thinned &&
				`Of ${humanCount(all)} rows the page holds ${humanCount(stored.count)}: the ` +
					`${humanCount(thinned.top)} highest and lowest of each column` +
					(thinned.ofNames ? ", and the highest and lowest of each name" : "") +
					(thinned.ofThreads ? " in each thread" : "") +
					`. perfloom report --by ${view} has all.`,
		],
	};
}

/**
 * @param {Table} table
 * @param {string | false} remark
 */
const withRemark = (table, remark) => ({ ...table, remarks: [...(table.remarks ?? []), remark] });

/**
 * @param {Column[]} columns
 * @param {string} name
 * @param {Column} added
 */
const insertAfter = (columns, name, added) =>
	columns.flatMap(column => (column.name === name ? [column, added] : [column]));

/**
 * The step that chooses a call, and shows its bar with some of what goes on round it.
 * @param {Calls} calls
 * @param {number} index
 */
export function stepToCall(calls, index) {
	const start = Math.min(calls.start[index], calls.launch(index) || Infinity);
	const end = calls.end[index];
	const margin = Math.max(end - start, 100);
	return {
		call: callName(calls, index),
		left: Math.max(start - margin, 0),
		right: end + margin,
		lanes: "",
		zoom: "",
		at: "timeline",
	};
}

/**
 * @param {Scope} scope
 * @param {Calls} calls
 * @returns {Table}
 */
function callTable(scope, calls) {
	const { labels } = scope.profile;
	const table = storedTable(calls.table, calls.within(scope, calls.table.count));
	// Where one name occurs in several places, a call needs its parents.
	const isAmbiguous = !calls.ofGpu && new Set(labels.regionNames).size < labels.regionNames.length;
	const parents = new Column("inside", "inside", "text", () => calls.region.map(id => labels.regionParents[id]));
	return {
		...table,
		columns: isAmbiguous
			? insertAfter(
					table.columns,
					"name",
					parents.wordedBy(id => labels.regionPath(id)),
				)
			: table.columns,
		leadsTo: row => (calls.isTimed(row) ? stepToCall(calls, row) : null),
	};
}

/**
 * A kernel's row leads to its longest launch.
 * @param {Scope} scope
 * @returns {Table}
 */
function kernelTable(scope) {
	const { kernels } = scope.profile;
	const stored = scope.profile.table("kernel");
	const table = scope.isWhole || !stored.count ? storedTable(stored) : kernelsOfScope(scope);
	const leadsTo = (/** @type {number} */ row) => {
		const name = table.columns[0].cells()[row];
		const length = (/** @type {number} */ i) => kernels.end[i] - kernels.start[i];
		const own = kernels
			.within(scope, kernels.table.count)
			.filter(i => kernels.nameText[i] === name && kernels.isTimed(i));
		return own.length
			? stepToCall(
					kernels,
					own.reduce((best, i) => (length(i) > length(best) ? i : best)),
				)
			: null;
	};
	return { ...table, leadsTo };
}

/**
 * The stored sums of regions for the selected rank, process or thread.
 * @param {Scope} scope
 */
export function regionsOfOwner(scope) {
	const { profile } = scope;
	const per = scope.thread ? "thread" : scope.process ? "process" : scope.rank >= 0 ? "rank" : "run";
	// Sums for the only thread or process would be those of the run, so they are not stored.
	const stored = profile.table("region", per).count ? profile.table("region", per) : profile.table("region");
	const threads = stored.cells("thread_id");
	const regions = stored.cells("region_id");
	return { stored, regions, isOwn: (/** @type {number} */ row) => scope.threads[threads[row]] > 0 };
}

/**
 * @param {Scope} scope
 * @returns {Table}
 */
function regionTable(scope) {
	const { labels, spans } = scope.profile;
	const { stored, regions, isOwn } = regionsOfOwner(scope);
	const table =
		scope.hasRange && spans.length
			? regionsOfRange(scope)
			: {
					...withRemark(
						storedTable(
							stored,
							indicesWhere(
								stored.count,
								row => isOwn(row) && (!scope.regions || scope.regions[regions[row]]),
							),
						),
						scope.hasRange &&
							"These are totals of the whole run. With --timeline, regions follow a range too.",
					),
					regions,
				};
	const paths = textColumn("region", table.regions, id => labels.regionPath(id));
	return {
		...table,
		flatColumns: table.columns.map(column => (column.name === "region" ? paths : column)),
		leadsTo: row => ({ ...scope.spelledOut(), region: table.regions[row], at: "flame" }),
	};
}

/**
 * The counts of tasks have no times, so a column from the samples says what each did in the selection.
 * @param {Scope} scope
 * @param {"process" | "thread"} view
 * @returns {Table}
 */
function taskTable(scope, view) {
	const { profile, time } = scope;
	const stored = profile.table(view);
	const ids = stored.cells(view + "_id");
	const tasks = view === "process" ? profile.labels.processes : profile.labels.threads;
	const threadsOf = (/** @type {number} */ row) =>
		(view === "process" ? tasks[ids[row]].threads : [tasks[ids[row]]]).filter(thread => scope.threads[thread.id]);
	const table = {
		...storedTable(
			stored,
			indicesWhere(
				stored.count,
				row =>
					(!scope.hasOwner || threadsOf(row).length) &&
					tasks[ids[row]].end >= scope.from &&
					tasks[ids[row]].start < scope.to,
			),
		),
		leadsTo: (/** @type {number} */ row) => ({
			...scope.spelledOut(),
			rank: -1,
			process: 0,
			thread: 0,
			[view]: ids[row],
			at: "timeline",
		}),
	};
	if (view === "process" && tasks.some(task => task.hint))
		table.columns = insertAfter(
			table.columns,
			"command",
			textColumn("which", ids, id => tasks[id].hint),
		);
	const isCounted = profile.eventOf(time) || !profile.times.length;
	if (!stored.count || (!scope.hasRange && !scope.region && isCounted)) return table;
	if (!profile.times.length) return withRemark(table, "The counts are those of the whole run.");
	const weights = scope.weightsOfThreads();
	const own = ids.map((_, row) => threadsOf(row).reduce((sum, thread) => sum + weights[thread.id], 0));
	const column = new Column(
		"selected",
		"selected " + profile.timeName(time),
		profile.isTime(time) ? "time" : "count",
		() => own,
		profile.qualityOf(time),
	);
	return {
		...withRemark(table, "The first column is of the selection. The counts are those of the whole run."),
		columns: [column, ...table.columns],
		order: row => -own[row],
	};
}

/**
 * @param {Scope} scope
 * @param {string} view
 * @returns {Table}
 */
export function tableOf(scope, view) {
	const { profile } = scope;
	const stored = profile.table(view);
	if (profile.isDiff && stored !== profile.noTable) return storedTable(stored);
	switch (view) {
		case "function":
		case "line":
		case "module":
			return stackTable(scope, view);
		case "activity":
			return activityTable(scope);
		case "region":
			return regionTable(scope);
		case "span":
		case "dispatch":
		case "copy":
			return callTable(scope, { span: profile.spans, dispatch: profile.kernels, copy: profile.copies }[view]);
		case "kernel":
			return kernelTable(scope);
		case "process":
		case "thread":
			return taskTable(scope, view);
		default:
			if (view === "device" && !scope.isWhole && stored.count) return devicesOfScope(scope);
			return withRemark(storedTable(stored), !scope.isWhole && "This table is of the whole run.");
	}
}
