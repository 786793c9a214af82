// One figure of the selected samples, such as their weight, for each sum, frame, function, line and module.
import { entryOf, lazy } from "../base/lists.js";

/**
 * @import { Samples } from "./samples.js"
 * @import { Grain } from "./stacks.js"
 */

export class Measure {
	/**
	 * @param {Samples} samples
	 * @param {Float64Array} bySum
	 */
	constructor(samples, bySum) {
		const { ofSum, count } = samples.leaves;
		this.samples = samples;
		this.bySum = bySum;
		this.all = 0;
		for (let sum = 0; sum < bySum.length; sum++) this.all += bySum[sum];
		this.byLeaf = lazy(() => {
			const byLeaf = new Float64Array(count);
			for (let sum = 0; sum < bySum.length; sum++) byLeaf[ofSum[sum]] += bySum[sum];
			return byLeaf;
		});
		/** For each leaf, the sum of all before it. */
		this.upTo = lazy(() => {
			const byLeaf = this.byLeaf();
			const upTo = new Float64Array(count + 1);
			for (let leaf = 0; leaf < count; leaf++) upTo[leaf + 1] = upTo[leaf] + byLeaf[leaf];
			return upTo;
		});
		/** @type {Map<Grain, Float64Array>} */
		this.selves = new Map();
		/** @type {Map<Grain, Float64Array>} */
		this.totals = new Map();
	}

	/**
	 * What a frame has cost with all that it calls.
	 * @param {number} frame
	 */
	total(frame) {
		const { leaves, stacks } = this.samples;
		const upTo = this.upTo();
		return upTo[leaves.before[stacks.after[frame]]] - upTo[leaves.before[frame]];
	}

	/**
	 * What each function, line or module has cost itself.
	 * @param {Grain} grain
	 */
	selfBy(grain) {
		return entryOf(this.selves, grain, () => {
			const { samples, bySum } = this;
			const { ofLine, count } = samples.stacks.grains[grain];
			const line = grain === "line" ? samples.line : samples.innermostLine;
			const self = new Float64Array(count);
			for (let sum = 0; sum < bySum.length; sum++) if (bySum[sum]) self[ofLine[line[sum]]] += bySum[sum];
			return self;
		});
	}

	/**
	 * What each has cost with all that it calls.
	 * @param {Grain} grain
	 */
	totalBy(grain) {
		return entryOf(this.totals, grain, () => {
			const { leaves, stacks } = this.samples;
			const { subject, first, end } = leaves.stretchesOf(grain);
			const totals = new Float64Array(stacks.grains[grain].count);
			const upTo = this.upTo();
			for (let i = 0; i < subject.length; i++) totals[subject[i]] += upTo[end[i]] - upTo[first[i]];
			return totals;
		});
	}

	/**
	 * Sums up frames by a key. One on top of another with the same key adds nothing, so that recursion counts once.
	 * @param {ArrayLike<number>} frames In their order.
	 * @param {(frame: number) => number} keyOf
	 * @param {number} count How many keys there are.
	 */
	sumFrames(frames, keyOf, count) {
		const { stacks, isReason } = this.samples;
		const totals = new Float64Array(count);
		const covered = new Int32Array(count);
		for (let i = 0; i < frames.length; i++) {
			const frame = frames[i];
			const key = keyOf(frame);
			if (!key || frame < covered[key] || isReason[frame]) continue;
			covered[key] = stacks.after[frame];
			totals[key] += this.total(frame);
		}
		return totals;
	}

	/**
	 * What each line of a function has cost with all that it calls.
	 * @param {number} fn
	 */
	linesOf(fn) {
		const { stacks } = this.samples;
		return this.sumFrames(stacks.framesOf(fn), frame => stacks.line[frame], stacks.grains.line.count);
	}

	/**
	 * What a function has cost under each of its callers, and what each of its callees has cost under it.
	 * @param {number} fn
	 */
	neighbours(fn) {
		const { stacks } = this.samples;
		const { parent, after, functionCount } = stacks;
		const frames = stacks.framesOf(fn);
		const called = [];
		for (const caller of frames)
			for (let frame = caller + 1; frame < after[caller]; frame = after[frame]) called.push(frame);
		return {
			callers: this.sumFrames(frames, frame => stacks.fn[parent[frame]], functionCount),
			callees: this.sumFrames(Int32Array.from(called).sort(), frame => stacks.fn[frame], functionCount),
		};
	}
}
