// The first screen: what ran, where the wall time went, what cost most, and what was lost. It is of the whole run.
import { byId, div, element, fill, link, span } from "../base/dom.js";
import { lowest, sumOf } from "../base/lists.js";
import { counted, humanCount, humanTime, MARKS, MEANINGS, percent, printable, signed } from "../base/words.js";
import { findStall } from "../data/calls.js";
import { stepToCall } from "../data/tables.js";
import { NO_SELECTION } from "../state.js";
import { swatch } from "./colours.js";

/**
 * @import { Child } from "../base/dom.js"
 * @import { Finding, Run, Time } from "../data/format.js"
 * @import { App } from "../main.js"
 * @import { State } from "../state.js"
 */

const MOST_SHARES = 6;
const REGION_COLOURS = ["compute", "mpi", "python", "io", "gpu", "lock"];

/** @param {Run} run */
function describeEnd({ signal, status, finished, failedRank }) {
	const who = failedRank === null ? "" : `rank ${failedRank}: `;
	if (signal)
		return span(
			"failed",
			`${who}killed by signal ${signal.number} (${signal.meaning})${signal.name ? ", SIG" + signal.name : ""}`,
		);
	if (!finished) return span("failed", "not finished");
	return status !== null && span(status ? "failed" : "", `${who}exit status ${status}`);
}

/**
 * @param {string} label
 * @param {Run} run
 * @param {string} detail
 */
const elapsedLine = (label, run, detail) =>
	div(
		"elapsed",
		element("b", {}, humanTime(run.wall)),
		" " + label,
		span("ending", describeEnd(run)),
		div("dim", detail),
	);

/**
 * Lines that were made for a terminal.
 * @param {string} text
 */
const asLines = text => element("pre", {}, text.trim().split("\n").map(printable).join("\n"));

/**
 * @param {string} label
 * @param {{name: string, colour: string, ns: number}[]} parts
 */
function sharesBar(label, parts) {
	const whole = sumOf(parts.map(({ ns }) => ns));
	const sorted = parts.filter(({ ns }) => ns).sort((a, b) => b.ns - a.ns);
	return div(
		"wall-time",
		div("label", label),
		div(
			"shares",
			...sorted.map(({ name, colour, ns }) =>
				Object.assign(element("i", { title: `${name}: ${humanTime(ns)}` }), {
					style: `flex: ${ns / whole} 1 0; background: var(--${colour})`,
				}),
			),
		),
		div(
			"legend",
			...sorted
				.filter(({ ns }) => ns > whole / 100)
				.slice(0, MOST_SHARES)
				.map(({ name, colour, ns }) =>
					span(
						"",
						swatch(colour, ""),
						element("b", {}, Math.round((100 * ns) / whole) + "%"),
						" " + name.slice(0, 30),
					),
				),
		),
	);
}

/**
 * A few cut stacks are usual, and change no figure by much. The line of totals has their number.
 * @param {Run} run
 */
const gravelyLost = ({ notes, sampling }) =>
	notes.filter(
		({ topic, isLoss }) => isLoss && !(topic === "outer-frames" && sampling && sampling.cut < sampling.count / 100),
	);

class Summary {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.profile = app.profile;
		this.answers = app.profile.data.answers;
	}

	/**
	 * One line of the list of findings. Its subject is a link to a step, which starts from the whole run.
	 * @param {string} label
	 * @param {string} subject
	 * @param {string} detail
	 * @param {Partial<State>} step
	 */
	finding(label, subject, detail, step) {
		const name = link(() => this.app.go({ ...NO_SELECTION, zoom: "", match: 0, ...step }), subject);
		name.title = subject;
		return div(
			"finding",
			span("label", label),
			name,
			element("span", { className: "detail", title: detail }, detail),
		);
	}

	/** @param {number} ns */
	estimate(ns) {
		return MARKS[this.profile.qualityOfSums("estimated")] + humanTime(ns);
	}

	elapsed() {
		const { run, labels } = this.profile;
		const tasks = [
			run.ranks > 1 && counted(run.ranks, "rank"),
			counted(labels.processes.length - 1, "process", "processes"),
			counted(labels.threads.length - 1, "thread"),
		];
		return elapsedLine("elapsed", run, tasks.filter(Boolean).join(", "));
	}

	/** With no waits to add up, the regions are all that tells where the time went. */
	wallTime() {
		const { answers, profile } = this;
		const { labels } = profile;
		const regions = profile.table("region");
		if (answers) {
			const { leads, allMain, activities } = answers;
			const names = profile.samples.activityNames;
			return sharesBar(
				`Wall time: ${this.estimate(sumOf(activities))} in ` +
					(leads === 1
						? `the ${allMain ? "main" : "busiest"} thread`
						: `${humanCount(leads)} main${allMain ? "" : " or busiest"} threads`),
				activities.map((ns, i) => ({ name: names[i], colour: names[i], ns })),
			);
		}
		const ids = regions.cells("region_id");
		const selves = regions.cells("self_wall_ns");
		const rows = lowest([...ids.keys()], row => -selves[row], MOST_SHARES);
		const whole = sumOf(selves);
		const parts = rows.map((row, i) => ({
			name: labels.regionName(ids[row]),
			colour: REGION_COLOURS[i],
			ns: selves[row],
		}));
		return (
			whole > 0 &&
			sharesBar(`Wall time in regions: ${humanTime(whole)}`, [
				...parts,
				{ name: "other regions", colour: "sleep", ns: whole - sumOf(parts.map(({ ns }) => ns)) },
			])
		);
	}

	/**
	 * @param {Finding} finding
	 * @param {Time} time
	 * @returns {Partial<State>}
	 */
	stepToFunction({ name, module, file }, time) {
		const { stacks } = this.profile;
		const { texts } = this.profile.labels;
		const fn = stacks.functions.name.findIndex(
			(text, id) =>
				id > 0 &&
				texts[text] === printable(name) &&
				stacks.module(id) === printable(module) &&
				stacks.file(id) === printable(file),
		);
		return { time, busy: time === "wall", fn: Math.max(fn, 0), at: "flame" };
	}

	runsMost() {
		const { answers, profile } = this;
		const { samples, stacks } = profile;
		const found = answers?.runsMost;
		if (found)
			return this.finding(
				"Runs most",
				printable(found.name),
				`${found.detail && `through its calls into ${printable(found.detail)}: `}` +
					`${this.estimate(found.ns)}, ${Math.round((100 * found.ns) / answers.cpu)}% of all CPU time`,
				this.stepToFunction(found, "cpu"),
			);
		const measure = samples.measure(samples.whole.weights, samples.sieve("cpu", null, null));
		const selves = measure.selfBy("function");
		const [fn] = lowest([...selves.keys()], each => -selves[each], 1);
		return (
			measure.all > 0 &&
			this.finding(
				"Runs most",
				stacks.name(fn),
				`${percent(selves[fn], measure.all)} of all ${profile.timeName("cpu")}`,
				{ time: "cpu", fn, at: "flame" },
			)
		);
	}

	waitsMost() {
		const found = this.answers?.waitsMost;
		return (
			found &&
			this.finding(
				"Waits most",
				printable(found.name),
				`in ${printable(found.detail)}: ${this.estimate(found.ns)}`,
				this.stepToFunction(found, "wall"),
			)
		);
	}

	busiestProcess() {
		const { labels } = this.profile;
		const table = this.profile.table("process");
		const share = table.column("share");
		if (table.count < 2 || !share || !(share.cells()[0] > 0)) return null;
		const process = labels.processes[table.cells("process_id")[0]];
		const lead = table.columns[table.columns.indexOf(share) - 1];
		const ids = table.cells("process_id");
		const alike = table.cells("share").filter((_, row) => labels.processes[ids[row]].name === process.name);
		const together = percent(sumOf(alike.filter(part => part >= 0)), 1e6);
		return this.finding(
			"Busiest process",
			`${process.name} ${process.hint}`.trim(),
			`pid ${process.number}${labels.hasRanks && process.rank >= 0 ? ", rank " + process.rank : ""}: ` +
				`${lead.words(0)}, ${share.words(0)} of ${lead.name === "task-clock" ? "CPU time" : lead.heading}` +
				(alike.length > 2 && alike.length < table.count
					? `; all ${humanCount(alike.length)} of that name have ${together}`
					: ""),
			{ process: process.id, at: "timeline" },
		);
	}

	slowestRank() {
		const { answers, profile } = this;
		const slowest = answers?.slowestRank;
		if (slowest)
			return this.finding(
				"Slowest rank",
				"rank " + slowest.rank,
				`${this.estimate(slowest.ns)} ` +
					`${answers.activities[profile.samples.activityNames.indexOf("mpi")] ? "outside MPI" : "of computing"}; ` +
					`the mean is ${this.estimate(slowest.mean)}`,
				{ rank: slowest.rank, at: "ranks" },
			);
		const table = profile.table("process");
		const ranks = table.cells("rank");
		const shares = new Map();
		table
			.cells("share")
			.forEach(
				(share, row) => ranks[row] >= 0 && shares.set(ranks[row], (shares.get(ranks[row]) ?? 0) + (share || 0)),
			);
		const [rank] = lowest([...shares.keys()], each => -shares.get(each), 1);
		return (
			shares.size > 1 &&
			shares.get(rank) > 0 &&
			this.finding(
				"Busiest rank",
				"rank " + rank,
				`${percent(shares.get(rank), 1e6)} of all; the mean is ${percent(1, shares.size)}`,
				{ rank, at: "timeline" },
			)
		);
	}

	stall() {
		const { spans, run } = this.profile;
		const stall = findStall(spans, run.to - run.from);
		return (
			stall &&
			this.finding(
				"Longest stall",
				spans.name(stall.index),
				`one call took ${humanTime(stall.ns)}, at ${humanTime(spans.start[stall.index])}; the others ${humanTime(Math.round(stall.usual))} on average`,
				{ ...stepToCall(spans, stall.index), left: -1, right: -1, time: "wall" },
			)
		);
	}

	imbalance() {
		const { answers } = this;
		const slowest = answers?.slowestOfTeam;
		return (
			slowest &&
			this.finding(
				"OpenMP imbalance",
				printable(answers.section?.name ?? "parallel sections"),
				`thread ${slowest.tid} worked ${this.estimate(slowest.ns)}; the mean is ${this.estimate(slowest.mean)}`,
				answers.section ? this.stepToFunction(answers.section, "cpu") : { at: "timeline" },
			)
		);
	}

	script() {
		const [first, ...others] = this.answers?.script ?? [];
		return (
			first &&
			this.finding(
				"Your Python",
				printable(first.name),
				this.estimate(first.ns) +
					" with the libraries that it calls" +
					others
						.map((each, i) => `${i ? "," : "; then"} ${printable(each.name)} ${this.estimate(each.ns)}`)
						.join(""),
				this.stepToFunction(first, "wall"),
			)
		);
	}

	gpuIdle() {
		const devices = this.profile.table("device");
		const cause = this.profile.table("idle").column("cause");
		const [idle, busy] = ["idle_ns", "busy_ns"].map(name => sumOf(devices.cells(name).filter(ns => ns >= 0)));
		return (
			idle + busy > 0 &&
			this.finding(
				"GPU idle",
				percent(idle, idle + busy),
				cause ? "the largest cause is " + cause.words(0) : "",
				{ table: "idle", sort: "", filter: "", at: "tables" },
			)
		);
	}

	/** @param {Run} old */
	changes(old) {
		const { profile } = this;
		const { run, samples, stacks } = profile;
		const time = this.app.scope.time;
		const [before, after] = [1, 0].map(isOld => {
			const passes = samples.sieve(time, null, null);
			return samples
				.measure(samples.whole.weights, sum => passes(sum) && samples.isOld[sum] === isOld)
				.selfBy("function");
		});
		const extreme = (/** @type {string} */ label, /** @type {number} */ sign) => {
			const [fn] = lowest([...after.keys()], each => sign * (before[each] - after[each]), 1);
			const word = this.app.scope.word.bind(this.app.scope);
			return (
				profile.times.length > 0 &&
				sign * (after[fn] - before[fn]) > 0 &&
				this.finding(
					label,
					stacks.name(fn),
					`${word(before[fn])} \u2192 ${word(after[fn])} of its own ${profile.timeName(time)}`,
					{ time, fn, at: "flame" },
				)
			);
		};
		const side = (/** @type {string} */ label, /** @type {Run} */ each) =>
			elapsedLine(label, each, `${new Date(each.started / 1e6).toLocaleString()}, on ${printable(each.host)}`);
		// Under --exact the elapsed time is Valgrind's, and the count is what has been compared.
		const isExact = profile.isExact(time);
		const [was, now] = isExact
			? [before, after].map(own => own.reduce((sum, each) => sum + each, 0))
			: [old.wall, run.wall];
		return [
			[side("in the old run", old), side("in the new run", run)],
			[
				this.finding(
					isExact ? profile.timeName(time) : "Elapsed",
					signed(now - was, size => percent(size, was)),
					signed(now - was, isExact ? this.app.scope.word.bind(this.app.scope) : humanTime),
					{ table: "event", at: "tables" },
				),
				extreme("Grew most", 1),
				extreme("Shrank most", -1),
			],
		];
	}

	/**
	 * The totals, and in what they unfold the notes that are no losses.
	 * @param {boolean} hasLosses
	 */
	details(hasLosses) {
		const { run, isDiff } = this.profile;
		const { gpuSummary } = this.profile.data;
		const { sampling } = run;
		const notes = run.notes.filter(note => !gravelyLost(run).includes(note));
		const nrNotes = notes.filter(note => !note.isLoss).length;
		const totals = run.events.map(({ name, total, quality, userOnly }) =>
			element(
				"span",
				{ title: `${quality}: ${MEANINGS[quality]}` },
				element("b", { className: quality }, printable(total)),
				` ${printable(name)}${userOnly ? " (user mode)" : ""}`,
			),
		);
		return element(
			"details",
			{ className: "note" },
			element(
				"summary",
				{},
				!hasLosses && span("", "Nothing was lost"),
				...(isDiff ? [] : totals),
				!isDiff &&
					sampling?.hasTimes &&
					span("", element("b", {}, humanCount(sampling.count)), ` samples of ${printable(sampling.event)}`),
				Boolean(sampling?.cut) && span("warning", counted(sampling?.cut ?? 0, "stack") + " cut"),
				nrNotes > 0 && span("warning", counted(nrNotes, "note")),
			),
			...notes.map(({ isLoss, text }) => element("p", {}, (isLoss ? "Lost: " : "Note: ") + printable(text))),
			sampling &&
				element(
					"p",
					{},
					sampling.sampler === "exact"
						? "The stacks are from --exact, which counts in user mode."
						: `The samples are from the ${printable(sampling.sampler)} sampler${sampling.userOnly ? ", in user mode only" : ""}.`,
				),
			element("p", {}, `The threads were followed by ${printable(run.method)}.`),
			gpuSummary && Object.assign(asLines(gpuSummary), { id: "gpu-summary" }),
		);
	}

	show() {
		const { run } = this.profile;
		const { oldRun, lastRegions } = this.profile.data;
		const command = printable(run.command);
		const title =
			oldRun && oldRun.command !== run.command ? `${printable(oldRun.command)}  \u2192  ${command}` : command;
		document.title = `${title.slice(0, 80)} \u2013 perfloom`;
		Object.assign(byId("command"), { textContent: title, title });
		byId("machine").textContent = printable(
			[run.host, run.kernel, new Date(run.started / 1e6).toLocaleString(), `perfloom ${run.version}`].join(
				" \u00b7 ",
			),
		);
		const cards = oldRun
			? this.changes(oldRun)
			: [
					[this.elapsed(), this.wallTime()],
					[
						this.runsMost(),
						this.waitsMost(),
						this.script(),
						this.stall(),
						this.busiestProcess(),
						this.slowestRank(),
						this.imbalance(),
						this.gpuIdle(),
					],
				];
		fill(
			byId("cards"),
			cards.map(parts => parts.some(Boolean) && div("card", ...parts)),
		);

		const losses = Object.entries(
			oldRun ? { "Lost in the old run: ": oldRun, "Lost in the new run: ": run } : { "Lost: ": run },
		).flatMap(([label, each]) =>
			gravelyLost(each).map(({ text }) => element("p", {}, element("b", {}, label), printable(text))),
		);
		const filters = Object.entries(this.profile.data.samples.filter)
			.filter(([, value]) => value)
			.map(pair => pair.join(" "))
			.join(", ");
		fill(byId("notes"), [
			run.window && div("note warning", run.window + " The totals are those of the whole run."),
			filters &&
				div("note warning", `This page has only the samples of ${printable(filters)}. The summary is of all.`),
			losses.length > 0 && element("div", { className: "note loss", tabIndex: 0 }, ...losses),
			lastRegions && element("div", { id: "crash", className: "note loss", tabIndex: 0 }, asLines(lastRegions)),
			this.details([run, oldRun].some(each => each?.notes.some(note => note.isLoss))),
		]);
	}
}

/** @param {App} app */
export const showSummary = app => new Summary(app).show();
