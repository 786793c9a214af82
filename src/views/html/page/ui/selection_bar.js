// The bar that says what is selected, and changes it: the kind of time, the owner, the region, the range and the call.
import { byId, element, fill, inputById, link, offerChoices, press, refill } from "../base/dom.js";
import { lowest, Memo, sumOf } from "../base/lists.js";
import { baseName, exactSeconds, humanCount, humanMoment, humanTime, parseTime, percent } from "../base/words.js";
import { regionsOfOwner, stepToCall } from "../data/tables.js";
import { NO_SELECTION } from "../state.js";

/**
 * @import { Calls } from "../data/calls.js"
 * @import { Time } from "../data/format.js"
 * @import { App } from "../main.js"
 * @import { State } from "../state.js"
 */

const MOST_CHOICES = 500;
const LONGEST_CHOICE = 110;

/** @type {Record<Time, string[]>} */
const TIME_TITLES = {
	cpu: ["Running", "The time that threads spent on a CPU"],
	wait: ["Waiting", "The time that threads spent off a CPU"],
	wall: ["Wall", "Running and waiting together"],
	gpu: ["GPU", "The time of kernels and copies, under the code that launched them"],
};

/**
 * Fills a picker with the largest first, each with its share.
 * @param {"rank" | "process" | "thread" | "region"} id
 * @param {string} all The words for no choice.
 * @param {number} chosen
 * @param {Map<number, number>} weights For each choice.
 * @param {number} whole
 * @param {(value: number) => string} title
 */
function offer(id, all, chosen, weights, whole, title) {
	const select = /** @type {HTMLSelectElement} */ (byId(id));
	const none = id === "rank" ? -1 : 0;
	const values = lowest([...weights.keys()], value => -(weights.get(value) ?? 0), MOST_CHOICES);
	const left = weights.size - values.length;
	if (chosen !== none && !values.includes(chosen)) values.push(chosen);
	const share = (/** @type {number} */ value) => (whole ? percent(weights.get(value) ?? 0, whole) + "\u2002" : "");
	fill(select, [
		new Option(all, String(none)),
		...values.map(value => new Option(share(value) + title(value).slice(0, LONGEST_CHOICE), String(value))),
		left > 0 &&
			element("option", { disabled: true }, `and ${humanCount(left)} more; the timeline and the tables have all`),
	]);
	select.value = String(chosen);
	select.classList.toggle("chosen", chosen !== none);
}

export class SelectionBar {
	/** @param {App} app */
	constructor(app) {
		const { profile } = app;
		const { labels } = profile;
		this.app = app;
		/** @type {Memo<void>} */
		this.memo = new Memo();
		this.height = 0;
		this.showTime = offerChoices(
			byId("times"),
			profile.times.map(value => ({
				value,
				label: profile.isTime(value) ? TIME_TITLES[value][0] : profile.timeName(value),
				title: profile.isTime(value) ? TIME_TITLES[value][1] : "Weigh the stacks by this event",
			})),
			time => app.change({ ...(app.scope.call?.calls.ofGpu ? app.scope.spelledOut() : {}), time, match: 0 }),
		);
		byId("times").hidden = !profile.times.length;
		byId("rank").hidden = !labels.hasRanks;
		byId("process").hidden = labels.processes.length < 3;
		byId("thread").hidden = labels.threads.length <= labels.processes.length;
		byId("region").hidden = labels.regionNames.length < 2;
		byId("range").hidden = byId("clear").hidden = profile.isDiff;

		const value = (/** @type {string} */ id) => Number(inputById(id).value);
		/** @type {Record<string, () => Partial<State>>} */
		const pickers = {
			rank: () => ({ rank: value("rank"), process: 0, thread: 0 }),
			process: () => ({ rank: this.picked.rank, process: value("process"), thread: 0 }),
			thread: () => ({ ...this.picked, thread: value("thread") }),
			region: () => ({ region: value("region") }),
		};
		// An arrow key takes each choice that it passes. Together they are one step, until the list is opened.
		for (const [id, changes] of Object.entries(pickers)) {
			byId(id).onchange = () => this.change(changes(), id);
			byId(id).onpointerdown = () => app.store.endGesture();
			byId(id).onkeydown = ({ key, altKey }) => {
				if (altKey || key === "Enter" || key === " ") app.store.endGesture();
			};
		}
		byId("from").onchange = byId("to").onchange = () => this.takeRange();
		byId("hide-idle").hidden = !profile.samples.isIdle.includes(1);
		byId("hide-idle").onclick = () => app.change({ busy: !app.state.busy, match: 0 });
		byId("clear").onclick = () => {
			app.change(NO_SELECTION);
			this.showRange();
		};
		new ResizeObserver(() => this.measure()).observe(byId("selection"));
	}

	/** Tells the bar's height to the sections, which must not scroll under the bar. */
	measure() {
		this.height = byId("selection").offsetHeight;
		document.body.style.setProperty("--selection-height", this.height + "px");
	}

	/** The rank and the process that were chosen themselves, and do not just follow from a thread or a call. */
	get picked() {
		const { scope, state } = this.app;
		return {
			rank: state.rank === scope.rank ? scope.rank : -1,
			process: state.process === scope.process ? scope.process : 0,
		};
	}

	/** @param {Partial<State>} changes */
	change(changes, gesture = "") {
		const { scope } = this.app;
		this.app.change({ ...(scope.call ? scope.spelledOut() : {}), ...changes, match: 0 }, gesture);
	}

	takeRange() {
		const [from, to] = ["from", "to"].map(id => (inputById(id).value.trim() ? parseTime(inputById(id).value) : -1));
		const problems = {
			from: !(from < this.app.profile.run.to),
			to: Number.isNaN(to) || (to >= 0 && to <= Math.max(from, 0)),
		};
		for (const [id, isWrong] of Object.entries(problems)) byId(id).ariaInvalid = String(isWrong);
		if (problems.from || problems.to) {
			byId("selected").textContent = Number.isNaN(from + to)
				? "Type a time as in 2.5, 250ms or 1h30m"
				: problems.from
					? "The start is after the end of the run"
					: "The end is not after the start";
			return;
		}
		this.change({ from, to });
		// A mended range may be the one that was selected all along.
		this.showRange();
	}

	/** With no samples, the counts of the whole run give the shares. */
	weightsOfThreads() {
		const { scope, profile } = this.app;
		if (profile.times.some(time => time !== "gpu") || (profile.times.length && !scope.isWhole))
			return scope.weightsOfThreads();
		const weights = new Float64Array(profile.labels.threads.length);
		const table = profile.table("thread");
		const shares = table.cells("share");
		table.cells("thread_id").forEach((id, row) => (weights[id] = shares[row] || 0));
		return weights;
	}

	/** Each picker has the shares of what the ones before it leave. */
	offerOwners() {
		const { scope } = this.app;
		const { labels } = this.app.profile;
		const weights = this.weightsOfThreads();
		const tally = (/** @type {Uint8Array} */ among, /** @type {"rank" | "process" | "id"} */ key) => {
			/** @type {Map<number, number>} */
			const sums = new Map();
			labels.threads.forEach(
				thread =>
					among[thread.id] &&
					thread[key] >= 0 &&
					sums.set(thread[key], (sums.get(thread[key]) ?? 0) + weights[thread.id]),
			);
			return /** @type {const} */ ([sums, sumOf([...sums.values()])]);
		};
		const { rank, process } = this.picked;
		offer("rank", "All ranks", scope.rank, ...tally(scope.threadsOf(-1), "rank"), value => "rank " + value);
		offer(
			"process",
			"All processes",
			scope.process,
			...tally(scope.threadsOf(rank), "process"),
			id =>
				`${labels.title(labels.processes[id])}, ${humanTime(labels.processes[id].end - labels.processes[id].start)} wall`,
		);
		offer("thread", "All threads", scope.thread, ...tally(scope.threadsOf(rank, process), "id"), id =>
			labels.title(labels.threads[id]),
		);
	}

	/** Gives the weight of each region with those inside it, and of all. */
	weightsOfRegions() {
		const { scope, profile } = this.app;
		const { samples } = profile;
		const { regionParents } = profile.labels;
		if (!profile.times.some(time => time !== "gpu") || !profile.knowsRegions(scope.time)) {
			const { stored, regions, isOwn } = regionsOfOwner(scope);
			const weights = new Float64Array(regionParents.length);
			stored.cells("wall_ns").forEach((ns, row) => (weights[regions[row]] += (isOwn(row) && ns) || 0));
			weights[0] = weights.reduce((sum, ns, id) => sum + (id && !regionParents[id] ? ns : 0), 0);
			return weights;
		}
		const weights = samples.sumBy(
			scope.amounts().weights,
			samples.sieve(scope.time, scope.threads, null),
			samples.region,
			regionParents.length,
		);
		for (let id = weights.length - 1; id > 0; id--) weights[regionParents[id]] += weights[id];
		return weights;
	}

	/** A choice is a name, wherever it occurs, and its first region stands for it. */
	offerRegions() {
		const { scope } = this.app;
		const { labels } = this.app.profile;
		const { regionNames, isRecursion } = labels;
		const weights = this.weightsOfRegions();
		/** @type {Map<number, number>} */
		const firstOfName = new Map();
		const sums = new Map();
		for (let id = 1; id < weights.length; id++) {
			const first = firstOfName.get(regionNames[id]) ?? id;
			firstOfName.set(regionNames[id], first);
			sums.set(first, (sums.get(first) ?? 0) + (isRecursion[id] ? 0 : weights[id]));
		}
		offer("region", "All regions", firstOfName.get(regionNames[scope.region]) ?? 0, sums, weights[0], id =>
			labels.regionName(id),
		);
	}

	/**
	 * Links to the function and to the call of a region that have launched a kernel or a copy.
	 * @param {Calls} calls
	 * @param {number} index
	 */
	launcherOf(calls, index) {
		const { app } = this;
		const { samples, stacks, spans, labels } = app.profile;
		const launch = calls.launch(index);
		const sum = samples.sumOfLaunch({ calls, index });
		const frame = sum < 0 ? 0 : stacks.ownCaller(samples.frame[sum]);
		const span = spans.start.findLastIndex(
			(start, i) =>
				start <= launch &&
				launch <= spans.end[i] &&
				!spans.isRun(i) &&
				spans.thread[i] === calls.thread[index] &&
				spans.region[i] === calls.region[index],
		);
		const line = stacks.line[frame];
		const { file, number } = stacks.lines;
		return [
			`, launched at ${humanMoment(launch, Math.max((calls.end[index] - launch) / 10, 1))}`,
			frame > 0 && " by ",
			frame > 0 &&
				link(
					() => app.go({ fn: stacks.fn[frame], at: "flame" }),
					stacks.name(stacks.fn[frame]).slice(0, 80) +
						(number[line] ? ` (${baseName(labels.texts[file[line]])}:${number[line]})` : ""),
				),
			span >= 0 && " in this call of ",
			span >= 0 && link(() => app.go(stepToCall(spans, span)), spans.name(span)),
		];
	}

	showCall() {
		const { call } = this.app.scope;
		byId("call").hidden = !call;
		if (!call) return;
		const { calls, index } = call;
		const length = calls.end[index] - calls.start[index];
		const close = link(() => this.app.change({ call: "" }), "\u00d7");
		close.title = close.ariaLabel = "Let this call go";
		refill(byId("call"), [
			close,
			`\u2002One ${{ span: "call of", dispatch: "launch of" }[calls.view] ?? ""} `,
			element("b", {}, calls.name(index).slice(0, 100)),
			`: ${calls.isOpen(index) ? "open for " : ""}${humanTime(length)} from ${humanMoment(calls.start[index], Math.max(length / 10, 1))}`,
			...(calls.launch(index) >= 0 ? this.launcherOf(calls, index) : []),
		]);
	}

	/** Shows the ends of the range, and what the selection amounts to. */
	showRange() {
		const { scope, profile } = this.app;
		const { samples } = profile;
		const time = /** @type {Time} */ (scope.time);
		for (const [id, ns] of Object.entries({ from: scope.hasRange ? scope.from : Infinity, to: scope.to })) {
			inputById(id).value = ns < Infinity ? exactSeconds(ns) : "";
			byId(id).ariaInvalid = "false";
			byId(id).classList.toggle("chosen", ns < Infinity);
		}
		byId("clear").ariaDisabled = String(scope.isWhole);
		fill(
			byId("selected"),
			!profile.times.length
				? []
				: [
						profile.isDiff && scope.word(scope.oldWeight().all) + " \u2192 ",
						element("b", {}, scope.word(scope.weight().all)),
						" " + profile.timeName(time),
						(!scope.isWhole || scope.hidesIdle) &&
							`, ${percent(scope.weight().all, samples.total(time))} of all`,
					],
		);
	}

	show() {
		const before = this.height;
		this.showTime(this.app.scope.time);
		press(byId("hide-idle"), this.app.state.busy);
		byId("hide-idle").toggleAttribute("disabled", !["wait", "wall"].includes(this.app.scope.time));
		this.offerOwners();
		this.offerRegions();
		this.showCall();
		this.showRange();
		this.measure();
		// The line of a call makes the bar higher. What is under the pointer has to stay there.
		if (before && before !== this.height) scrollBy(0, this.height - before);
	}

	update() {
		this.memo.get([this.app.scope], () => this.show());
	}
}
