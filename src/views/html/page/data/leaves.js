// A leaf is a frame at which samples end. There can be thirty frames to each leaf, so a selection is summed up by leaf.
// Leaves are numbered in the order of the frames, so those on top of any frame make one stretch.
import { entryOf, lookUp } from "../base/lists.js";

/**
 * @import { Grain, Stacks } from "./stacks.js"
 *
 * @typedef {Record<"subject" | "first" | "end", Int32Array>} Stretches Each is of leaves, and counts for one subject.
 */

export class Leaves {
	/**
	 * @param {Stacks} stacks
	 * @param {Int32Array} frameOfSum
	 * @param {Uint8Array} isReason By frame.
	 */
	constructor(stacks, frameOfSum, isReason) {
		const before = new Int32Array(stacks.count + 1);
		for (let sum = 0; sum < frameOfSum.length; sum++) before[frameOfSum[sum] + 1] = 1;
		for (let frame = 0; frame < stacks.count; frame++) before[frame + 1] += before[frame];
		this.stacks = stacks;
		this.isReason = isReason;
		/** The number of leaves before each frame. */
		this.before = before;
		this.ofSum = lookUp(frameOfSum, before);
		this.count = before[stacks.count];
		this.frame = new Int32Array(this.count);
		for (let sum = 0; sum < frameOfSum.length; sum++) this.frame[this.ofSum[sum]] = frameOfSum[sum];
		/** @type {Map<Grain, Stretches>} */
		this.stretches = new Map();
	}

	/**
	 * A subject's total is that of its outermost frames, so that recursion counts once. The reason of a wait is no
	 * function, and gets nothing.
	 * @param {Grain} grain
	 */
	stretchesOf(grain) {
		return entryOf(this.stretches, grain, () => {
			const { before, isReason } = this;
			const { line, after, grains } = this.stacks;
			const { ofLine, count } = grains[grain];
			const covered = new Int32Array(count);
			const [subject, first, end] = [0, 0, 0].map(() => new Int32Array(line.length));
			let length = 0;
			for (let frame = 1; frame < line.length; frame++) {
				const own = ofLine[line[frame]];
				if (frame < covered[own] || isReason[frame]) continue;
				covered[own] = after[frame];
				subject[length] = own;
				first[length] = before[frame];
				end[length++] = before[after[frame]];
			}
			return { subject: subject.subarray(0, length), first, end };
		});
	}
}
