// The flame graph: callers above callees, each as wide as its share of the selection.
import { advice, byId, inputById, offerChoices, onKeys, press, showInField, showRemarks } from "../base/dom.js";
import { entryOf, Memo } from "../base/lists.js";
import { counted, hasAll, humanTime, percent, shorterNames, signed, wordsOf } from "../base/words.js";
import { findMatches, FlameTree } from "../data/flame_tree.js";
import { NO_STACKS } from "../data/stack_tables.js";
import { colour, colourOfChange, colourOfRegion, scatter, tone } from "./colours.js";
import { Stage } from "./stage.js";

/**
 * @import { FlameNode, Matches } from "../data/flame_tree.js"
 * @import { App } from "../main.js"
 * @import { State } from "../state.js"
 * @import { Point, Tip } from "./stage.js"
 *
 * @typedef {{node: FlameNode | null, x: number, width: number}} Box With no node, it stands for several narrow ones.
 */

const ROW_HEIGHT = 18;
const NARROWEST_BOX = 1;
/** The search zooms in on a match that is narrower than this part of the graph. */
const NARROWEST_MATCH = 1 / 150;
const MODULE_HUES = [24, 200, 44, 228, 8, 185, 255, 340];

export class FlameGraph {
	/** @param {App} app */
	constructor(app) {
		const { profile } = app;
		this.app = app;
		this.stacks = profile.stacks;
		this.section = byId("flame");
		this.stage = new Stage(this.section, () => this.paint());
		/** @type {Memo<FlameTree>} */
		this.treeMemo = new Memo();
		/** @type {Memo<Box[][]>} */
		this.layoutMemo = new Memo();
		/** @type {Memo<Matches>} */
		this.matchMemo = new Memo();
		/** @type {Memo<ReturnType<FlameTree["weigh"]> & {marks: Uint8Array} | null>} */
		this.searchMemo = new Memo();
		/** @type {Memo<void>} */
		this.scrollMemo = new Memo();
		/** @type {Map<number, string[]>} */
		this.shortNames = new Map();
		this.cursor = this.tree.root;
		/** The hue of each module. They are given out from the costliest on. @type {Map<number, number>} */
		this.hues = new Map();
		const totals = profile.samples
			.measure(profile.samples.whole.weights, profile.samples.sieve("cpu", null, null))
			.selfBy("module");
		for (const module of [...totals.keys()].sort((a, b) => totals[b] - totals[a]))
			this.hues.set(this.stacks.moduleTexts[module], MODULE_HUES[this.hues.size % MODULE_HUES.length]);

		byId("widths").hidden = byId("change-legend").hidden = !profile.isDiff;
		this.showWidths = offerChoices(
			byId("widths"),
			[
				{
					value: "",
					label: "Both",
					title: "A frame is as wide as its time in both runs, so what is gone still shows",
				},
				{ value: "old", label: "Old" },
				{ value: "new", label: "New" },
			],
			widths => this.change({ widths, match: 0 }),
		);
		if (!profile.times.length) {
			for (const part of this.section.querySelectorAll(".bar > div, .beside, .foot"))
				part.toggleAttribute("hidden", true);
			this.section.append(
				advice(profile.isDiff ? "The two profiles have no call stacks of the same kind." : NO_STACKS),
			);
		}
		this.listen();
	}

	get tree() {
		const { scope, state, profile } = this.app;
		return this.treeMemo.get(
			[scope, state.invert, state.widths],
			() =>
				new FlameTree(
					this.stacks,
					!profile.isDiff || state.widths === "new"
						? scope.weight()
						: state.widths === "old"
							? scope.oldWeight()
							: scope.bothWeights(),
					state.invert,
				),
		);
	}

	get zoomed() {
		return this.tree.find(this.app.state.zoom);
	}

	/** The functions whose name has all the words of the search, and where they are. */
	get found() {
		const { tree, stacks } = this;
		const words = wordsOf(this.app.state.search);
		return this.searchMemo.get([tree, words.join(" ")], () => {
			if (!words.length) return null;
			const matches = this.matchMemo.get([tree.isInverted, words.join(" ")], () => {
				const marks = new Uint8Array(stacks.functionCount).map((_, fn) =>
					Number(fn && hasAll(stacks.name(fn), words)),
				);
				return findMatches(this.app.profile.samples.leaves, marks, tree.isInverted);
			});
			return { marks: matches.marks, ...tree.weigh(matches) };
		});
	}

	/** The match that the search has stepped to. Before any step it is the heaviest. */
	get match() {
		const { found } = this;
		return found?.count ? this.tree.find(found.path(Math.max(this.app.state.match - 1, 0) % found.count)) : null;
	}

	/** The boxes of each depth, from left to right. */
	get rows() {
		const { zoomed } = this;
		const { width } = this.stage;
		return this.layoutMemo.get([zoomed, width], () => this.layOut(zoomed, width));
	}

	/**
	 * @param {FlameNode} zoomed
	 * @param {number} whole
	 */
	layOut(zoomed, whole) {
		const { tree } = this;
		const scale = whole / zoomed.weight;
		/** @type {Box[][]} */
		const rows = [];
		for (let node = /** @type {FlameNode | null} */ (zoomed); node; node = node.parent)
			rows[node.depth] = [{ node, x: 0, width: whole }];
		for (let depth = zoomed.depth; rows[depth]; depth++) {
			for (const { node, x } of rows[depth]) {
				const children = node ? tree.childrenOf(node) : [];
				for (let i = 0, at = x; i < children.length; at += children[i++].weight * scale) {
					const isWide = children[i].weight * scale >= NARROWEST_BOX;
					// The narrow ones share a faded box, since a gap would look like the caller's own time.
					const width =
						scale *
						(isWide ? children[i].weight : children.slice(i).reduce((sum, each) => sum + each.weight, 0));
					if (width >= NARROWEST_BOX)
						(rows[depth + 1] ??= []).push({ node: isWide ? children[i] : null, x: at, width });
					if (!isWide) break;
				}
			}
		}
		return rows;
	}

	/** @param {Partial<State>} changes */
	change(changes, gesture = "") {
		this.app.change({ ...changes, at: "flame" }, gesture);
	}

	/** @param {FlameNode | null | undefined} node */
	open(node) {
		const { otherTime } = this;
		if (otherTime) this.change({ time: otherTime });
		else if (node)
			this.change({ zoom: node.path, fn: this.isFunction(node) ? node.fn : node.parent ? this.app.state.fn : 0 });
	}

	/**
	 * The root and the reason of a wait are none.
	 * @param {FlameNode} node
	 */
	isFunction(node) {
		return Boolean(node.parent) && !this.app.profile.samples.isReason[node.frames[0]];
	}

	reset() {
		this.change({ zoom: "", fn: 0, match: 0 });
		this.stage.scroller.scrollTop = 0;
	}

	/** @param {number} direction */
	stepMatch(direction) {
		const { found, tree } = this;
		const { state } = this.app;
		if (!found?.count) return;
		const from = state.match || (direction > 0 ? 0 : 1);
		const match = ((from - 1 + direction + found.count) % found.count) + 1;
		const node = tree.find(found.path(match - 1));
		let zoom = tree.root;
		if (node.weight < zoom.weight * NARROWEST_MATCH)
			for (zoom = node; zoom.parent && node.weight >= zoom.parent.weight * NARROWEST_MATCH;) zoom = zoom.parent;
		this.change({ match, zoom: zoom.path, fn: this.isFunction(node) ? node.fn : 0 });
	}

	/** @param {FlameNode | null | undefined} node */
	moveCursor(node) {
		if (!node) return;
		this.cursor = node;
		this.tell(node);
		this.stage.reveal(node.depth * ROW_HEIGHT, (node.depth + 1) * ROW_HEIGHT);
		this.stage.draw();
	}

	/** @param {number} step */
	beside(step) {
		const level = this.rows[this.cursor.depth]?.flatMap(box => box.node ?? []) ?? [];
		return level[level.indexOf(this.cursor) + step];
	}

	/** @param {Point} point */
	boxAt({ x, y }) {
		return this.rows[Math.floor(y / ROW_HEIGHT)]?.find(box => x >= box.x && x < box.x + box.width);
	}

	listen() {
		const { stage } = this;
		const invert = () => this.change({ invert: !this.app.state.invert, zoom: "", match: 0 });
		const next = () => this.stepMatch(1);
		const previous = () => this.stepMatch(-1);
		byId("flame-search").oninput = () =>
			this.change({ search: inputById("flame-search").value, match: 0 }, "search");
		onKeys(byId("flame-search"), {
			Enter: next,
			"Shift+Enter": previous,
			Escape: () => this.change({ search: "", match: 0 }),
		});
		byId("match-on").onclick = next;
		byId("match-back").onclick = previous;
		byId("flame-reset").onclick = () => this.reset();
		byId("flame-invert").onclick = invert;
		stage.canvas.onpointermove = event => {
			const at = stage.place(event);
			const box = this.boxAt(at);
			stage.canvas.style.cursor = box?.node || this.otherTime ? "pointer" : "";
			stage.tip(
				box &&
					(box.node ? this.describe(box.node) : ["Functions too narrow to draw", "Zoom in on their caller"]),
				at,
			);
		};
		stage.canvas.onclick = event => this.open(this.boxAt(stage.place(event))?.node);
		onKeys(stage.scroller, {
			ArrowUp: () => this.moveCursor(this.cursor.parent),
			ArrowDown: () =>
				this.moveCursor(this.rows[this.cursor.depth + 1]?.find(box => box.node?.parent === this.cursor)?.node),
			ArrowLeft: () => this.moveCursor(this.beside(-1)),
			ArrowRight: () => this.moveCursor(this.beside(1)),
			Home: () => this.moveCursor(this.tree.root),
			Enter: () => this.open(this.cursor),
			Escape: () => this.reset(),
			n: next,
			N: previous,
			i: invert,
		});
	}

	/** @param {FlameNode} node */
	name(node) {
		return node.parent ? this.stacks.name(node.fn) : "all";
	}

	/**
	 * The old and the new weight of a node of a diff.
	 * @param {FlameNode} node
	 */
	sides(node) {
		const { tree } = this;
		const { scope } = this.app;
		return [tree.amount(node, scope.oldWeight()), tree.amount(node, scope.weight())];
	}

	/** @param {FlameNode} node */
	figures(node) {
		const { tree } = this;
		const { scope, profile } = this.app;
		const { time } = scope;
		if (profile.isDiff) {
			const [old, now] = this.sides(node);
			return (
				`${scope.word(old, true)} \u2192 ${scope.word(now, true)}, ${signed(now - old, profile.wording(time))} ` +
				`(${!old ? "new" : !now ? "gone" : signed(now - old, size => percent(size, old))})`
			);
		}
		const count = () => tree.amount(node, scope.count());
		return [
			percent(node.weight, tree.root.weight),
			time === "gpu"
				? counted(count(), "launch", "launches")
				: time === "cpu" && !profile.isExact(time) && counted(count(), "sample"),
			`${scope.word(node.weight, true)} ${profile.isTime(time) ? "of " : ""}${profile.timeName(time)}`,
		]
			.filter(Boolean)
			.join(", ");
	}

	/**
	 * @param {FlameNode} node
	 * @returns {Tip}
	 */
	describe(node) {
		const { tree, stacks } = this;
		const own = tree.childrenOf(node).reduce((rest, child) => rest - child.weight, node.weight);
		return [
			this.name(node),
			[stacks.module(node.fn), stacks.file(node.fn)].filter(Boolean).join(" \u00b7 "),
			this.figures(node),
			!tree.isInverted &&
				own > 0 &&
				own < node.weight &&
				`${percent(own, tree.root.weight)} in the function itself`,
		];
	}

	/** @param {FlameNode} node */
	tell(node) {
		byId("flame-status").textContent = `${this.name(node).slice(0, 80)}: ${this.figures(node)}`;
	}

	/** What a reader has to know about the samples in the selection. */
	remarks() {
		const { scope, profile } = this.app;
		const { samples } = profile;
		const { leastShare } = profile.data.samples;
		const ofHost = scope.time !== "gpu";
		const { slice } = ofHost ? samples.hostMoments : samples.gpuMoments;
		const { bySum, all } = scope.weight();
		const idleShare =
			scope.thread || profile.eventOf(scope.time) || !ofHost || !samples.isIdle.includes(1)
				? 0
				: bySum.reduce((ns, weight, sum) => ns + (weight && samples.isIdleWait(sum) ? weight : 0), 0) / all;
		return [
			leastShare &&
				`To keep the page small, calls under ${(100 * leastShare).toPrecision(2)}% are merged into ` +
					"[too small]. What each function and line costs itself stays true; totals are lower bounds.",
			scope.hasRange && ofHost && !slice && "These samples have no times, so they are those of the whole run.",
			scope.hasRange &&
				scope.to - scope.from < 5 * slice &&
				`The times of samples are known to ${humanTime(slice)}, so these may be from just before or after the range.`,
			scope.region &&
				!profile.knowsRegions(scope.time) &&
				"These samples do not know their region, so they are those of all.",
			idleShare > 0.2 &&
				`${percent(idleShare, 1)} of this is the waiting of idle threads, which "Hide idle" leaves out.`,
			!profile.knowsCallers(scope.time) && "Counts from --exact know no callers in a profile of an older format.",
			profile.hasDrawnCallers(scope.time) &&
				"The run had too many different stacks to keep. What each function and line has had itself is " +
					"whole, but its split among callers is estimated.",
		];
	}

	/**
	 * Scrolls to the match, or else so that the zoomed frame has its callees in view.
	 * @param {FlameNode | null} match
	 */
	scrollTo(match) {
		const { stage, zoomed, rows } = this;
		const target = match && rows[match.depth]?.some(box => box.node === match) ? match : zoomed;
		const y = target.depth * ROW_HEIGHT;
		this.cursor = target;
		if (y < stage.top || y > stage.top + (stage.height * 2) / 3) stage.scroller.scrollTop = y - 3 * ROW_HEIGHT;
	}

	update() {
		const { state, profile } = this.app;
		if (!profile.times.length) return;
		const { found, match, tree, zoomed } = this;
		showInField("flame-search", state.search);
		press(byId("flame-invert"), state.invert);
		this.showWidths(["old", "new"].includes(state.widths) ? state.widths : "");
		byId("flame-reset").ariaDisabled = String(zoomed === tree.root && !state.fn);
		byId("match-on").ariaDisabled = byId("match-back").ariaDisabled = String(!match);
		byId("flame-matches").textContent = !found
			? ""
			: !match
				? "No match"
				: `${percent(found.weight, tree.root.weight)} in ${counted(found.count, "match", "matches")}` +
					(state.match ? `; this is number ${((state.match - 1) % found.count) + 1}` : "");
		showRemarks("flame", this.remarks());
		this.stage.setHeight(this.rows.length * ROW_HEIGHT);
		// After Invert or Reset the top is shown, even while a search is on.
		const isReset = this.scrollMemo.kept?.key.at(-1) === state.search && !state.match;
		this.scrollMemo.get([zoomed, match, state.match, state.search], () => this.scrollTo(isReset ? null : match));
		this.tell(this.cursor);
		this.stage.draw();
	}

	/**
	 * A module has a hue of its own, so that a call into a library stands out.
	 * @param {FlameNode} node
	 */
	colour(node) {
		const { functions } = this.stacks;
		const { profile } = this.app;
		const module = functions.module[node.fn];
		if (profile.isDiff) {
			const [old, now] = this.sides(node);
			return colourOfChange((now - old) / Math.max(old, now));
		}
		if (!module) return colour("life");
		// Under GPU time, regions and kernels are frames too, and look as they do in the timeline.
		if (this.stacks.module(node.fn) === "[region]") return colourOfRegion(functions.name[node.fn]);
		const hue = functions.isPython[node.fn]
			? 150
			: this.stacks.module(node.fn) === "[gpu]"
				? 120
				: entryOf(this.hues, module, () => 0);
		const shade = scatter(node.fn);
		return tone(hue + 10 * shade - 5, shade);
	}

	/**
	 * The end of a qualified name says most, so the name loses its start and its parameters before it is cut.
	 * @param {FlameNode} node
	 * @param {number} width
	 */
	fittingName(node, width) {
		if (width < 20) return "";
		const names = entryOf(this.shortNames, node.fn, () => shorterNames(this.name(node)));
		return (
			names.find(name => name.length < width / 3 && this.stage.context.measureText(name).width <= width) ??
			names[names.length - 1]
		);
	}

	/** If the selection has none of the chosen kind of time, this is another kind that it has. */
	get otherTime() {
		const { scope, profile } = this.app;
		if (this.tree.root.weight) return undefined;
		return profile.times.find(time => {
			const passes = scope.sieve(time);
			return time !== scope.time && scope.amounts().weights.some((weight, sum) => weight && passes(sum));
		});
	}

	explainEmptiness() {
		const { scope, profile } = this.app;
		const { otherTime } = this;
		if (!profile.samples.count)
			return "No sample was taken. If the run was short, sample faster with perfloom record -F HZ.";
		const lack =
			scope.time === "gpu"
				? "The selection has no GPU time"
				: `No sample of ${profile.timeName(scope.time)} fell into the selection`;
		return otherTime ? `${lack}. Click here, or press Enter, for its ${profile.timeName(otherTime)}.` : lack + ".";
	}

	paint() {
		const { stage, rows, found, zoomed } = this;
		const { state, profile } = this.app;
		const match = state.match ? this.match : null;
		if (stage.scroller.scrollHeight < rows.length * ROW_HEIGHT) stage.setHeight(rows.length * ROW_HEIGHT);
		if (!this.tree.root.weight) {
			stage.label(this.explainEmptiness(), 4, 20, stage.width, this.otherTime ? "accent" : "dim");
			return;
		}
		const bottom = Math.min((stage.top + stage.height) / ROW_HEIGHT, rows.length);
		for (let depth = Math.floor(stage.top / ROW_HEIGHT); depth < bottom; depth++) {
			for (const { node, x, width } of rows[depth]) {
				const y = depth * ROW_HEIGHT;
				const shown = width > 2 ? width - 1 : width;
				const isFaded = !node || found || (depth < zoomed.depth && !profile.isDiff);
				stage.box(
					x,
					y,
					shown,
					ROW_HEIGHT - 1,
					node && found?.marks[node.fn] ? colour("match") : isFaded ? colour("faded") : this.colour(node),
					2,
				);
				if (!node || width < 4) continue;
				stage.label(this.fittingName(node, width - 8), x + 4, y + ROW_HEIGHT / 2 - 0.5, width - 8);
				if (node === match || (node === this.cursor && stage.hasKeys))
					stage.outline(x, y, shown, ROW_HEIGHT - 1);
				else if (node.parent && node.fn === state.fn) stage.outline(x, y, shown, ROW_HEIGHT - 1, "accent");
			}
		}
	}
}
