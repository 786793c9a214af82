// The timeline's controls: choosing a range, a lane or a call, zooming and panning, by mouse and by keys.
import { byId, fill, inputById, onKeys, press, showInField, showRemarks } from "../base/dom.js";
import { firstWhere, Memo } from "../base/lists.js";
import { clamp, counted, humanMoment, humanTime } from "../base/words.js";
import { Lanes } from "../data/lanes.js";
import { callName, Scope } from "../data/scope.js";
import { swatch } from "./colours.js";
import { Stage } from "./stage.js";
import { LANE_HEIGHT, TimelineView } from "./timeline_view.js";

/**
 * @import { Task } from "../data/labels.js"
 * @import { Lane } from "../data/lanes.js"
 * @import { App } from "../main.js"
 * @import { State } from "../state.js"
 */

const SHORTEST_VIEW_NS = 100;
const LEAST_DRAG = 4;
/** So many processes fit no screen, and the first to start are then seldom those that matter. */
const MANY_PROCESSES = 30;
/** An arrow key moves the cursor by one part in this many of the view. */
const CURSOR_STEPS = 50;

export class Timeline {
	/** @param {App} app */
	constructor(app) {
		const { profile } = app;
		const { run } = profile;
		this.app = app;
		this.lanes = new Lanes(profile);
		this.stage = new Stage(byId("timeline"), () => this.paint());
		this.view = new TimelineView(this.stage, app.scope);
		this.first = run.from;
		const last =
			run.to < run.wall
				? run.to
				: profile.gpuCalls.reduce((most, calls) => calls.end.reduce((a, b) => (b > a ? b : a), most), run.wall);
		this.last = Math.max(last, this.first + SHORTEST_VIEW_NS);
		/** The place that the keys work on. A range that they make has its other end at `anchor`. */
		this.cursor = { lane: 0, ns: this.first, anchor: this.first };
		/** @type {{x: number, to: number, pans: boolean, hasMoved: boolean} | null} */
		this.drag = null;
		/** @type {Memo<Lane[]>} */
		this.laneMemo = new Memo();
		/** @type {Memo<Task[]>} */
		this.orderMemo = new Memo();
		/** @type {Memo<void>} */
		this.revealMemo = new Memo();
		this.explain();
		this.listenToControls();
		this.listenToPointer();
		this.listenToKeys();
	}

	explain() {
		const { profile } = this.app;
		const { samples, gpuCalls, spans } = profile;
		const { hostMoments } = samples;
		const passes = samples.sieve("wall", null, null);
		const totals = samples.sumBy(samples.whole.weights, passes, samples.activity, samples.activityNames.length);
		const least =
			samples
				.sumBy(
					samples.whole.weights,
					sum => passes(sum) && !samples.isIdleWait(sum),
					samples.activity,
					totals.length,
				)
				.reduce((a, b) => a + b, 0) / 200;
		fill(byId("legend"), [
			...samples.activityNames.map((name, i) => this.view.hasActivity && totals[i] > least && swatch(name, name)),
			gpuCalls[0].length > 0 && swatch("gpu", "GPU kernel"),
			gpuCalls[1].length > 0 && swatch("copy", "GPU copy"),
		]);
		const untimed = gpuCalls.reduce(
			(sum, calls) => calls.start.reduce((more, _, i) => more + (calls.isTimed(i) ? 0 : calls.count(i)), sum),
			0,
		);
		showRemarks("timeline", [
			[spans, ...gpuCalls].some(calls => calls.runs) &&
				"To keep the page small, ordinary calls and launches are " +
					"merged into runs. An export with --format trace has each of them.",
			untimed && `Left out for lack of times: ${counted(untimed, "launch", "launches")}.`,
			profile.table("region").count && !spans.length && "To see each call of a region here, run with --timeline.",
			profile.run.sampling?.thinned &&
				hostMoments.slice > 0 &&
				this.view.hasActivity &&
				`The run is long, so each ${humanTime(hostMoments.slice)} ` +
					"has only a random draw of its rare stacks.",
		]);
		byId("lane-order").hidden = this.lanes.processes.length < 4;
		byId("idle-lanes").hidden = !this.lanes.idleCount;
		byId("idle-lanes").textContent = counted(this.lanes.idleCount, "idle thread");
	}

	/** @param {Partial<State>} changes */
	change(changes, gesture = "") {
		this.app.change({ ...changes, at: "timeline" }, gesture);
	}

	/**
	 * @param {number} left
	 * @param {number} length
	 */
	show(left, length, gesture = "") {
		const whole = this.last - this.first;
		const shown = Math.round(clamp(length, SHORTEST_VIEW_NS, whole));
		const start = Math.round(clamp(left, this.first, this.last - shown));
		this.change(shown === whole ? { left: -1, right: -1 } : { left: start, right: start + shown }, gesture);
	}

	/**
	 * @param {number} factor
	 * @param {number} [around]
	 */
	zoom(factor, around, gesture = "") {
		const { left, right } = this.view;
		const length = clamp((right - left) / factor, SHORTEST_VIEW_NS, this.last - this.first);
		const fixed = around ?? (left + right) / 2;
		this.show(fixed - ((fixed - left) * length) / (right - left), length, gesture);
	}

	/** @param {number} pixels */
	pan(pixels) {
		const { view } = this;
		this.show(view.timeAt(view.gutter + pixels), view.right - view.left, "pan");
	}

	/** Zooms to the range, or else to the life of the chosen process or thread. */
	fit() {
		const { scope } = this.app;
		const { labels } = this.app.profile;
		const task = labels.threads[scope.thread] ?? labels.processes[scope.process];
		const [from, to] =
			scope.hasRange || !task ? [scope.from, Math.min(scope.to, this.last)] : [task.start, task.end];
		this.show(from - (to - from) / 20, (to - from) * 1.1);
	}

	/**
	 * The ends are rounded to what a pixel tells apart.
	 * @param {number} one
	 * @param {number} other
	 */
	chooseRange(one, other, gesture = "") {
		const { view } = this;
		const step = 10 ** Math.max(Math.floor(Math.log10((view.right - view.left) / view.axis.width)), 0);
		const [from, to] = [Math.min(one, other), Math.max(one, other)].map(
			ns => Math.round(clamp(ns, this.first, this.last) / step) * step,
		);
		this.change(
			{ ...(this.app.scope.call ? { call: "" } : {}), ...(from < to ? { from, to } : { from: -1, to: -1 }) },
			gesture,
		);
	}

	/**
	 * Chooses the call at a place, or else the lane's owner. A second time lets it go.
	 * @param {number} index
	 * @param {number | null} ns
	 */
	choose(index, ns) {
		const lane = this.view.lanes[index];
		const { scope, state } = this.app;
		const item = lane?.track && ns !== null ? this.view.callAt(lane.track, ns) : -1;
		if (lane?.track && item >= 0 && !lane.track.calls.isRun(item)) {
			const call = callName(lane.track.calls, item);
			this.change({ call: call === state.call ? "" : call, zoom: "" });
		} else if (lane?.process) {
			const thread = lane.thread?.id ?? 0;
			const isChosen = !scope.call && scope.process === lane.process.id && scope.thread === thread;
			this.change({
				call: "",
				rank: -1,
				process: isChosen ? 0 : lane.process.id,
				thread: isChosen ? 0 : thread,
				zoom: "",
			});
		} else {
			this.change(scope.call ? { call: "" } : { from: -1, to: -1 });
		}
	}

	/** Lets go of the narrowest thing that is chosen. */
	escape() {
		const { scope } = this.app;
		this.change(
			scope.call
				? { call: "" }
				: scope.hasRange
					? { from: -1, to: -1 }
					: scope.hasOwner
						? { rank: -1, process: 0, thread: 0 }
						: { left: -1, right: -1 },
		);
	}

	listenToControls() {
		byId("timeline-in").onclick = () => this.zoom(2);
		byId("timeline-out").onclick = () => this.zoom(0.5);
		byId("timeline-fit").onclick = () => this.fit();
		byId("timeline-reset").onclick = () => this.change({ left: -1, right: -1 });
		byId("lane-order").onclick = () => this.change({ order: this.isByCost ? "start" : "cost" });
		byId("idle-lanes").onclick = () => this.change({ idle: !this.app.state.idle });
		byId("lane-search").oninput = () => this.change({ lanes: inputById("lane-search").value }, "lanes");
	}

	listenToPointer() {
		const { stage, view } = this;
		const { canvas } = stage;
		const timeOf = (/** @type {number} */ x) => (x < view.gutter ? null : view.timeAt(x));
		// A plain wheel is left to scroll. A pinch arrives as a wheel with Ctrl.
		canvas.addEventListener(
			"wheel",
			event => {
				const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
				if (event.ctrlKey || event.metaKey)
					this.zoom(
						Math.exp(-clamp(event.deltaY, -40, 40) / 100),
						timeOf(stage.place(event).x) ?? undefined,
						"wheel",
					);
				else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(sideways);
				else return;
				event.preventDefault();
			},
			{ passive: false },
		);
		canvas.onpointerdown = event => {
			const { x } = stage.place(event);
			if (event.button > 1) return;
			this.drag = { x, to: x, pans: event.shiftKey || event.button === 1, hasMoved: false };
			canvas.setPointerCapture(event.pointerId);
		};
		canvas.onpointermove = event => {
			const at = stage.place(event);
			const { drag } = this;
			const lane = view.laneAt(at.y);
			if (!drag || !(drag.hasMoved ||= Math.abs(at.x - drag.x) >= LEAST_DRAG)) {
				canvas.style.cursor = at.x < view.gutter || view.lanes[lane]?.track ? "pointer" : "col-resize";
				stage.tip(view.describe(lane, timeOf(at.x)), at);
				return;
			}
			const moved = drag.to - at.x;
			drag.to = at.x;
			if (drag.pans) {
				this.pan(moved);
				return;
			}
			stage.draw();
			stage.tip([humanTime(Math.round(Math.abs(view.timeAt(at.x) - view.timeAt(drag.x))))], at);
		};
		canvas.onpointerup = event => {
			const at = stage.place(event);
			const { drag } = this;
			this.drag = null;
			if (drag && !drag.hasMoved && !drag.pans) this.choose(view.laneAt(at.y), timeOf(at.x));
			else if (drag && !drag.pans)
				this.chooseRange(
					view.timeAt(Math.max(drag.x, view.gutter)),
					view.timeAt(clamp(at.x, view.gutter, stage.width)),
				);
			this.app.store.endGesture();
			stage.draw();
		};
		canvas.onpointercancel = () => {
			this.drag = null;
			stage.draw();
		};
	}

	/**
	 * @param {number} lane
	 * @param {number} ns
	 */
	moveCursor(lane, ns, extendsRange = false) {
		const { view, cursor, stage } = this;
		const length = view.right - view.left;
		cursor.lane = clamp(lane, 0, view.lanes.length - 1);
		cursor.ns = clamp(ns, this.first, this.last);
		if (cursor.ns < view.left || cursor.ns > view.right) this.show(cursor.ns - length / 2, length, "keys");
		if (extendsRange) this.chooseRange(cursor.anchor, cursor.ns, "keys");
		else cursor.anchor = cursor.ns;
		this.revealLane(cursor.lane);
		stage.draw();
		const lines = view.describe(cursor.lane, cursor.ns) ?? view.describe(cursor.lane, null);
		byId("timeline-status").textContent = lines?.filter(Boolean).join(" \u00b7 ").slice(0, 140) ?? "";
	}

	/**
	 * In a lane of calls it goes to the next call, and in any other on by a step.
	 * @param {number} direction
	 */
	stepCursor(direction, extendsRange = false) {
		const { view, cursor } = this;
		const track = extendsRange ? undefined : view.lanes[cursor.lane]?.track;
		const step = (view.right - view.left) / CURSOR_STEPS;
		if (!track?.items.length) return this.moveCursor(cursor.lane, cursor.ns + direction * step, extendsRange);
		const { items } = track;
		const { start, end } = track.calls;
		const middle = (/** @type {number} */ at) => (start[items[at]] + end[items[at]]) / 2;
		// Calls too short to tell apart are passed a tooth at a time.
		const least = view.combOf(track).step;
		const next =
			direction > 0
				? firstWhere(items.length, at => middle(at) >= cursor.ns + least)
				: firstWhere(items.length, at => middle(at) > cursor.ns - least) - 1;
		return this.moveCursor(cursor.lane, middle(clamp(next, 0, items.length - 1)));
	}

	listenToKeys() {
		const { cursor } = this;
		const moveBy = (/** @type {number} */ lanes) => () => this.moveCursor(cursor.lane + lanes, cursor.ns);
		const zoomBy = (/** @type {number} */ factor) => () => this.zoom(factor, cursor.ns);
		onKeys(this.stage.scroller, {
			ArrowUp: moveBy(-1),
			ArrowDown: moveBy(1),
			PageUp: moveBy(-10),
			PageDown: moveBy(10),
			ArrowLeft: () => this.stepCursor(-1),
			ArrowRight: () => this.stepCursor(1),
			"Shift+ArrowLeft": () => this.stepCursor(-1, true),
			"Shift+ArrowRight": () => this.stepCursor(1, true),
			Home: () => this.moveCursor(cursor.lane, this.first),
			End: () => this.moveCursor(cursor.lane, this.last),
			Enter: () => this.choose(cursor.lane, cursor.ns),
			Escape: () => this.escape(),
			"+": zoomBy(2),
			"=": zoomBy(2),
			"-": zoomBy(0.5),
			z: () => this.fit(),
			0: () => this.change({ left: -1, right: -1 }),
		});
	}

	/** @param {number} lane */
	revealLane(lane, below = 0) {
		if (lane >= 0) this.stage.reveal(lane * LANE_HEIGHT, this.view.yOf(lane + 1 + below));
	}

	/** Scrolls to what has been chosen, and puts the cursor there. */
	revealChoice() {
		const { view } = this;
		const { call, hasOwner, threads } = this.app.scope;
		const own = hasOwner
			? view.lanes.findIndex(lane => (lane.thread ? [lane.thread] : lane.threads)?.some(({ id }) => threads[id]))
			: -1;
		const lane = call ? view.laneOf(call) : own;
		if (lane < 0) return;
		if (view.yOf(lane) < this.stage.top + view.head || view.yOf(lane + 1) > this.stage.top + this.stage.height) {
			this.revealLane(Math.max(own - 1, 0), 5);
			this.revealLane(lane);
		}
		this.cursor.lane = lane;
		if (call) this.cursor.ns = this.cursor.anchor = (call.calls.start[call.index] + call.calls.end[call.index]) / 2;
	}

	get isByCost() {
		const { state, profile } = this.app;
		return state.order
			? state.order === "cost"
			: this.lanes.processes.length > MANY_PROCESSES && !profile.labels.hasRanks;
	}

	/** The choice of a call does not count here, or its lane would move from under the pointer. */
	get order() {
		const { state, scope, profile } = this.app;
		if (!this.isByCost) return this.lanes.processes;
		return this.orderMemo.get([state.time, state.from, state.to, state.region], () =>
			this.lanes.busiestFirst(scope.call ? new Scope(profile, { ...state, call: "" }) : scope),
		);
	}

	update() {
		const { state, scope } = this.app;
		const { view, cursor, order } = this;
		const left = clamp(state.left, this.first, this.last - SHORTEST_VIEW_NS);
		const isZoomed = state.right > left;
		view.scope = scope;
		view.left = isZoomed ? left : this.first;
		view.right = isZoomed ? clamp(state.right, left + SHORTEST_VIEW_NS, this.last) : this.last;
		view.lanes = this.laneMemo.get([state.lanes, state.idle, scope.thread, order], () =>
			this.lanes.list(state.lanes, state.idle, scope.thread, order),
		);
		this.stage.setHeight(view.yOf(view.lanes.length) + 2);
		this.revealMemo.get([state.lanes, state.order, state.call, scope.rank, scope.process, scope.thread], () =>
			this.revealChoice(),
		);
		cursor.ns = clamp(cursor.ns, view.left, view.right);
		cursor.lane = clamp(cursor.lane, 0, view.lanes.length - 1);

		const length = view.right - view.left;
		const isWhole = length === this.last - this.first;
		showInField("lane-search", state.lanes);
		press(byId("lane-order"), this.isByCost);
		press(byId("idle-lanes"), state.idle);
		byId("timeline-reset").ariaDisabled = String(isWhole);
		byId("timeline-fit").ariaDisabled = String(!scope.hasRange && !scope.process);
		byId("timeline-status").textContent =
			!view.lanes.length && state.lanes
				? "No lane has all these words"
				: isWhole && !this.app.profile.run.window
					? `The whole run, ${humanTime(length)}`
					: `${humanTime(length)} from ${humanMoment(view.left, length / 100)}`;
		this.stage.draw();
	}

	paint() {
		const { view, stage, drag, cursor } = this;
		const { scope } = this.app;
		const dragged =
			drag?.hasMoved && !drag.pans && [drag.x, drag.to].map(x => view.timeAt(x)).sort((a, b) => a - b);
		view.paint(
			dragged ? { from: dragged[0], to: dragged[1] } : scope.hasRange && !scope.call?.calls.ofGpu ? scope : null,
		);
		if (stage.hasKeys && view.lanes.length && view.yOf(cursor.lane) >= stage.top + view.head) {
			stage.outline(0, view.yOf(cursor.lane), stage.width, LANE_HEIGHT, "accent");
			stage.outline(view.xOf(cursor.ns) - 1, view.yOf(cursor.lane) - 3, 2, LANE_HEIGHT + 6);
		}
	}
}
