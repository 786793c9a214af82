// Draws the timeline, and says what lies at a place in it. The axis and the sum of all threads stay on top.
import { entryOf, firstWhere, Memo, sumOf } from "../base/lists.js";
import { clamp, humanCount, humanMoment, humanTime, percent } from "../base/words.js";
import { colour, colourOfRegion, scatter, tone } from "./colours.js";
import { roundStep } from "./stage.js";
import { activityStrip, combOf, deviceStrip, TOOTH } from "./strips.js";

/**
 * @import { Calls } from "../data/calls.js"
 * @import { Task } from "../data/labels.js"
 * @import { Lane, Track } from "../data/lanes.js"
 * @import { Scope } from "../data/scope.js"
 * @import { Stage, Tip } from "./stage.js"
 * @import { Axis, Comb, Layers } from "./strips.js"
 */

export const LANE_HEIGHT = 18;
const AXIS_HEIGHT = 18;
const OVERVIEW_HEIGHT = 44;
const INDENT = 12;

/**
 * @param {Calls} calls
 * @param {number} item
 */
const colourOfCall = (calls, item) =>
	calls.view === "copy"
		? tone(70)
		: calls.ofGpu
			? tone(110 + 70 * scatter(calls.nameText[item]))
			: colourOfRegion(calls.nameText[item]);

/**
 * @param {Calls} calls
 * @param {number} item
 * @returns {Tip}
 */
function describeCall(calls, item) {
	const length = calls.end[item] - calls.start[item];
	return [
		calls.name(item),
		`${humanTime(length)}, from ${humanMoment(calls.start[item], Math.max(length / 10, 1))}`,
		calls.isOpen(item) && "It had not ended when its thread did",
		calls.launch(item) <= calls.start[item] &&
			`launched ${humanTime(calls.start[item] - calls.launch(item))} earlier`,
	];
}

export class TimelineView {
	/**
	 * @param {Stage} stage
	 * @param {Scope} scope
	 */
	constructor(stage, scope) {
		this.stage = stage;
		this.scope = scope;
		this.profile = scope.profile;
		/** @type {Lane[]} */
		this.lanes = [];
		this.left = this.right = 0;
		this.hasActivity = this.profile.samples.hostMoments.sum.length > 0;
		this.head = AXIS_HEIGHT + (this.hasActivity ? OVERVIEW_HEIGHT : 0);
		/** @type {Memo<{strips: Map<unknown, Layers>, combs: Map<Track, Comb>}>} */
		this.axisMemo = new Memo();
	}

	/** The width of the titles. */
	get gutter() {
		return this.stage.gutter;
	}

	/** @returns {Axis} */
	get axis() {
		return { left: this.left, right: this.right, width: this.stage.width - this.gutter };
	}

	get cache() {
		return this.axisMemo.get(Object.values(this.axis), () => ({ strips: new Map(), combs: new Map() }));
	}

	/** @param {number} ns */
	xOf(ns) {
		return this.gutter + ((ns - this.left) * this.axis.width) / (this.right - this.left);
	}

	/** @param {number} x */
	timeAt(x) {
		return this.left + ((x - this.gutter) * (this.right - this.left)) / this.axis.width;
	}

	/** @param {number} lane */
	yOf(lane) {
		return this.head + lane * LANE_HEIGHT;
	}

	/**
	 * Gives -1 for the part that stays on top.
	 * @param {number} y
	 */
	laneAt(y) {
		return y - this.stage.top < this.head ? -1 : Math.floor((y - this.head) / LANE_HEIGHT);
	}

	/** @param {Lane} lane */
	stripOf({ use, threads }) {
		if (use) return entryOf(this.cache.strips, use, () => deviceStrip(use(), this.axis));
		return threads && this.hasActivity
			? entryOf(this.cache.strips, threads[0], () => activityStrip(this.profile, threads, this.axis, true))
			: null;
	}

	/** @param {Track} track */
	combOf(track) {
		return entryOf(this.cache.combs, track, () => combOf(track, this.axis));
	}

	overview() {
		const { rank, process, thread, threads } = this.scope;
		const { labels } = this.profile;
		return entryOf(this.cache.strips, [rank, process, thread].join(), () =>
			activityStrip(
				this.profile,
				labels.threads.filter(each => threads[each.id]),
				this.axis,
				thread > 0,
			),
		);
	}

	/**
	 * Gives the call at a time, or the longest of the short ones there, or -1.
	 * @param {Track} track
	 * @param {number} ns
	 */
	callAt(track, ns) {
		const { start, end } = track.calls;
		const { bars, longest, step } = this.combOf(track);
		const tooth = Math.floor((ns - this.left) / step);
		return (
			bars.find(item => start[item] <= ns && ns <= end[item]) ??
			[longest[tooth], longest[tooth - 1], longest[tooth + 1]].find(item => item >= 0) ??
			-1
		);
	}

	/**
	 * @param {Layers} strip
	 * @param {string[]} colours
	 * @param {number} y
	 * @param {number} height
	 * @param {(x: number) => number} whole
	 */
	paintLayers({ layers }, colours, y, height, whole) {
		const { context } = this.stage;
		const { gutter } = this;
		const { width } = this.axis;
		const floors = new Float64Array(width);
		layers.forEach((cells, layer) => {
			context.fillStyle = colour(colours[layer]);
			context.beginPath();
			for (let x = 0, from = 0, bottom = 0, top = 0; x <= width; x++) {
				const below = Math.round(floors[x] ?? 0);
				const above = x < width && cells[x] ? Math.round((floors[x] += (cells[x] / whole(x)) * height)) : below;
				if (below === bottom && above === top && x < width) continue;
				if (top > bottom) context.rect(gutter + from, y + height - top, x - from, top - bottom);
				[from, bottom, top] = [x, below, above];
			}
			context.fill();
		});
	}

	/**
	 * @param {Track} track
	 * @param {number} y
	 */
	paintTrack(track, y) {
		const { stage, gutter } = this;
		const { call, regions } = this.scope;
		const { calls } = track;
		const height = LANE_HEIGHT - 2;
		const { bars, busy, longest, step } = this.combOf(track);
		const styleOf = (/** @type {number} */ item) =>
			regions && !call && !regions[calls.region[item]] ? colour("faded") : colourOfCall(calls, item);
		longest.forEach((item, tooth) => {
			const tall = Math.round(height * clamp(0.4 + (0.6 * busy[tooth]) / step, 0, 1));
			if (item >= 0) stage.box(gutter + tooth * TOOTH, y + 1 + height - tall, TOOTH - 1, tall, styleOf(item));
		});
		for (const item of bars) {
			const x = Math.round(Math.max(this.xOf(calls.start[item]), gutter));
			const width = Math.max(Math.round(Math.min(this.xOf(calls.end[item]), stage.width)) - x - 1, 1);
			stage.box(x, y + 1, width, height, styleOf(item), 2);
			stage.label(calls.name(item), x + 4, y + LANE_HEIGHT / 2, width - 6);
			if (calls.isOpen(item) && calls.end[item] <= this.right)
				stage.box(x + width - 2, y + 1, 2, height, colour("bad"));
		}
	}

	/**
	 * @param {Task} task
	 * @param {number} y
	 * @param {number} height
	 */
	paintLife({ start, end }, y, height) {
		const x = Math.max(this.xOf(start), this.gutter);
		const width = Math.min(this.xOf(end), this.stage.width) - x;
		if (width >= 0) this.stage.box(x, y + (LANE_HEIGHT - height) / 2, Math.max(width, 1), height, colour("life"));
	}

	/**
	 * @param {Lane} lane
	 * @param {number} y
	 */
	paintLane(lane, y) {
		const { stage, scope, gutter, profile } = this;
		const { process, thread, track, title, indent } = lane;
		const isChosen =
			!process || (thread ? scope.threads[thread.id] : process.threads.some(each => scope.threads[each.id]));
		const task = thread ?? process;
		const strip = this.stripOf(lane);
		if (scope.hasOwner && process && isChosen) stage.box(0, y, gutter - 2, LANE_HEIGHT, colour("tint"));
		if (!indent) stage.box(0, y, stage.width, 1, colour("line"));
		// A process's wall time stands at the end of its title.
		const wall = process && !indent ? (process.outlives ? ">" : "") + humanTime(process.end - process.start) : "";
		const wallWidth = wall ? stage.context.measureText(wall).width + 6 : 0;
		const x = 2 + INDENT * indent;
		stage.label(title, x, y + LANE_HEIGHT / 2, gutter - x - wallWidth - 6, indent ? "dim" : "ink");
		stage.label(wall, gutter - wallWidth, y + LANE_HEIGHT / 2, wallWidth + 20, "dim");

		if (track) this.paintTrack(track, y);
		else if (task) this.paintLife(task, y, strip ? 2 : 6);
		if (strip) {
			// With waits, a thread's samples add up to its life, and only their proportions say anything.
			const most = lane.use || profile.isTime("cpu") ? 1 : Math.max(...strip.sums);
			const least = !lane.use && profile.activityTime === "wall" ? 0 : most;
			this.paintLayers(
				strip,
				lane.use ? ["gpu", "copy"] : profile.samples.activityNames,
				y + 2,
				LANE_HEIGHT - 3,
				column => Math.max(strip.sums[column], least),
			);
		}
		if (scope.hasOwner && !isChosen) stage.box(gutter, y + 1, stage.width, LANE_HEIGHT - 1, colour("veil"));
	}

	ticks() {
		const step = roundStep(((this.right - this.left) * 100) / this.axis.width);
		const first = Math.ceil(this.left / step);
		return Array.from({ length: Math.floor(this.right / step) - first + 1 }, (_, i) => (first + i) * step).map(
			ns => ({ x: Math.round(this.xOf(ns)), text: humanMoment(ns, step) }),
		);
	}

	/**
	 * The lane that has a call, or -1.
	 * @param {{calls: Calls, index: number}} call
	 */
	laneOf({ calls, index }) {
		return this.lanes.findIndex(({ track }) => {
			if (track?.calls !== calls) return false;
			const { items } = track;
			const startsBy = (/** @type {number} */ at) => calls.start[items[at]] >= calls.start[index];
			for (let at = firstWhere(items.length, startsBy); calls.start[items[at]] === calls.start[index]; at++)
				if (items[at] === index) return true;
			return false;
		});
	}

	/**
	 * The lane with a thread's title, or -1.
	 * @param {number} thread
	 */
	laneOfThread(thread) {
		return this.lanes.findIndex(lane => lane.threads?.[0].id === thread);
	}

	/** Frames the chosen call. From the thread that has launched it, a line leads to it. */
	paintCall() {
		const { stage } = this;
		const { context } = stage;
		const { call } = this.scope;
		const lane = call ? this.laneOf(call) : -1;
		if (!call || lane < 0) return;
		const { calls, index } = call;
		const y = this.yOf(lane);
		const launcher = this.laneOfThread(calls.thread[index]);
		const [x, end] = [calls.start[index], calls.end[index]].map(ns => clamp(this.xOf(ns), -9, stage.width + 9));
		context.save();
		context.beginPath();
		context.rect(this.gutter, stage.top, stage.width, stage.height);
		context.clip();
		stage.outline(x - 1, y, Math.max(end - x + 1, 4), LANE_HEIGHT);
		if (launcher >= 0 && calls.launch(index) >= 0) {
			const from = this.xOf(calls.launch(index));
			const fromY = this.yOf(launcher) + LANE_HEIGHT / 2;
			stage.box(from - 3, fromY - 3, 6, 6, colour("ink"));
			context.beginPath();
			context.moveTo(from, fromY);
			context.lineTo(from, y + LANE_HEIGHT / 2);
			context.lineTo(x, y + LANE_HEIGHT / 2);
			context.stroke();
		}
		context.restore();
	}

	/** @param {ReturnType<TimelineView["ticks"]>} ticks */
	paintHead(ticks) {
		const { stage, gutter, scope, head } = this;
		const { top, width } = stage;
		stage.box(0, top, width, head, colour("panel"));
		for (const { x, text } of ticks) {
			stage.box(x, top + 3, 1, head - 3, colour("line"));
			if (width - x > 56) stage.label(text, x + 4, top + AXIS_HEIGHT / 2, 100, "dim");
		}
		stage.box(0, top + head, width, 1, colour("line"));
		if (!this.hasActivity) return;
		const strip = this.overview();
		const most = Math.max(...strip.sums);
		const y = top + AXIS_HEIGHT;
		const threads = this.profile.isTime("cpu") ? clamp(Math.round(most), 1, sumOf(scope.threads) - 1) : 0;
		this.paintLayers(strip, this.profile.samples.activityNames, y + 1, OVERVIEW_HEIGHT - 4, x =>
			Math.max(strip.sums[x], threads || most),
		);
		stage.label(scope.hasOwner ? "The selected threads" : "All threads", 2, y + 13, gutter - 8);
		stage.label(
			threads > 1 ? `the full height is ${humanCount(threads)} threads` : "",
			2,
			y + 28,
			gutter - 8,
			"dim",
		);
	}

	/** @param {{from: number, to: number} | null} range All outside it is veiled. */
	paint(range) {
		const { stage, gutter } = this;
		const { top, width, height } = stage;
		const ticks = this.ticks();
		for (const { x } of ticks) stage.box(x, top, 1, height, colour("line"));
		for (
			let lane = Math.floor(top / LANE_HEIGHT);
			lane < this.lanes.length && this.yOf(lane) < top + height;
			lane++
		)
			this.paintLane(this.lanes[lane], this.yOf(lane));
		this.paintCall();
		this.paintHead(ticks);
		if (!range) return;
		const [from, to] = [range.from, range.to].map(ns => Math.round(clamp(this.xOf(ns), gutter, width)));
		stage.box(gutter, top + AXIS_HEIGHT, from - gutter, height, colour("veil"));
		stage.box(to, top + AXIS_HEIGHT, width - to, height, colour("veil"));
		stage.box(from, top + AXIS_HEIGHT - 3, Math.max(to - from, 1), 3, colour("accent"));
		for (const x of [from, to].filter(each => each > gutter && each < width))
			stage.box(x, top + AXIS_HEIGHT, 1, height, colour("accent"));
	}

	/**
	 * The function with the most weight in a thread at a time.
	 * @param {Task} thread
	 * @param {number} ns
	 */
	functionAt(thread, ns) {
		const { samples, stacks } = this.profile;
		const moments = samples.hostMoments;
		const { start, length, slice } = moments;
		/** @type {Map<number, number>} */
		const weights = new Map();
		for (
			let i = moments.firstOf(thread.id), end = moments.firstOf(thread.id + 1);
			i < end && start[i] - slice <= ns;
			i++
		) {
			if (length[i] ? start[i] > ns || ns > start[i] + length[i] : Math.abs(start[i] - ns) > slice / 2) continue;
			const fn = stacks.fn[samples.ownFrame[moments.sum[i]]];
			weights.set(fn, (weights.get(fn) ?? 0) + moments.weight[i] / (length[i] || slice));
		}
		const [heaviest] = [...weights].sort((a, b) => b[1] - a[1]);
		return heaviest && "mostly in " + stacks.name(heaviest[0]);
	}

	/**
	 * @param {Layers} strip
	 * @param {string[]} names
	 * @param {number} ns
	 * @param {number} [whole]
	 */
	describeLayers({ layers, sums }, names, ns, whole) {
		const x = Math.floor(this.xOf(ns) - this.gutter);
		const parts = layers
			.map((cells, layer) => ({ name: names[layer], part: cells[x] }))
			.filter(({ part }) => part > 0);
		return (
			`at ${humanMoment(ns, (this.right - this.left) / this.axis.width)}: ` +
			(parts
				.sort((a, b) => b.part - a.part)
				.map(({ name, part }) => `${percent(part, Math.max(whole ?? 0, sums[x]))} ${name}`)
				.join(", ") || (whole ? "idle" : "no samples"))
		);
	}

	/**
	 * @param {Track} track
	 * @param {number} ns
	 * @returns {Tip | null}
	 */
	describeTrack(track, ns) {
		const item = this.callAt(track, ns);
		const { calls } = track;
		const { counts, busy, longest, isMerged } = this.combOf(track);
		const own = Math.floor((ns - this.left) / this.combOf(track).step);
		const tooth = longest[own] === item ? own : longest.indexOf(item);
		if (item < 0 || tooth < 0 || (counts[tooth] === 1 && !isMerged[tooth]))
			return item < 0 ? null : describeCall(calls, item);
		const mark = isMerged[tooth] ? "~" : "";
		const what = { span: "calls", dispatch: "kernels" }[calls.view] ?? "copies";
		return [
			`${mark}${humanCount(Math.ceil(counts[tooth]))} short ${what}, ${mark}${humanTime(Math.round(busy[tooth]))} in all`,
			calls.isRun(item)
				? `${calls.name(item)}, merged to keep the page small`
				: `the longest is ${calls.name(item)}, ${humanTime(calls.end[item] - calls.start[item])}`,
		];
	}

	/**
	 * @param {number} index Of a lane, or -1.
	 * @param {number | null} ns Or null for its title.
	 * @returns {Tip | null}
	 */
	describe(index, ns) {
		const { labels } = this.profile;
		const { activityNames } = this.profile.samples;
		const lane = this.lanes[index];
		if (!lane)
			return index < 0 && ns !== null && this.hasActivity
				? [this.describeLayers(this.overview(), activityNames, ns)]
				: null;
		if (lane.track && ns !== null) return this.describeTrack(lane.track, ns);
		const task = lane.thread ?? lane.process;
		const strip = this.stripOf(lane);
		const title = task ? labels.title(task) : lane.title;
		if (strip && ns !== null && (!task || (ns >= task.start && ns <= task.end)))
			return lane.use
				? [title, this.describeLayers(strip, ["kernels", "copies"], ns, 1)]
				: [
						title,
						this.describeLayers(strip, activityNames, ns),
						lane.threads && this.functionAt(lane.threads[0], ns),
					];
		return [
			title,
			task?.arguments,
			task &&
				`${task.outlives ? ">" : ""}${humanTime(task.end - task.start)} of wall time, ` +
					`from ${humanTime(task.start)}${labels.hasRanks && task.host ? ", on " + task.host : ""}`,
		];
	}
}
