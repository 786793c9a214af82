// The tree that a flame graph draws: stacks merged by function, callers first or innermost first.
// It can have as many nodes as all stacks have frames, so it grows only where it is looked at.
import { indicesWhere, lowest } from "../base/lists.js";

/**
 * @import { Measure } from "./samples.js"
 * @import { Stacks } from "./stacks.js"
 */

export class FlameNode {
	/**
	 * @param {FlameNode | null} parent
	 * @param {number} fn 0 for the root.
	 * @param {number} depth
	 */
	constructor(parent, fn, depth) {
		this.parent = parent;
		this.fn = fn;
		this.depth = depth;
		this.weight = 0;
		/**
		 * The frames that it merges. In an inverted tree each is followed by the innermost one of its stack.
		 * @type {number[]}
		 */
		this.frames = [];
		/** @type {FlameNode[] | null} */
		this.children = null;
	}

	/** The state's name for it: the functions from the root. */
	get path() {
		const names = [];
		for (let node = /** @type {FlameNode} */ (this); node.parent; node = node.parent)
			names.push(node.fn.toString(36));
		return names.reverse().join(".");
	}
}

export class FlameTree {
	/**
	 * @param {Stacks} stacks
	 * @param {Measure} measure
	 * @param {boolean} isInverted
	 */
	constructor(stacks, measure, isInverted) {
		this.stacks = stacks;
		this.measure = measure;
		this.isInverted = isInverted;
		this.root = new FlameNode(null, 0, 0);
		this.root.weight = measure.all;
		/** The child for each function, of the node that grows. @type {(FlameNode | null)[]} */
		this.growing = new Array(stacks.functionCount).fill(null);
	}

	/** The innermost frames of the stacks that have any weight. */
	leaves() {
		const self = this.measure.self();
		return indicesWhere(self.length, frame => self[frame]);
	}

	/**
	 * Gives the nodes one level down, the heaviest first.
	 * @param {FlameNode} node
	 */
	childrenOf(node) {
		if (node.children) return node.children;
		const { growing } = this;
		const { fn, parent, firstChild, nextSibling } = this.stacks;
		const { frames } = node;
		/** @type {FlameNode[]} */
		const children = [];
		const add = (/** @type {number} */ frame, /** @type {number} */ weight) => {
			let child = growing[fn[frame]];
			if (!child) children.push((child = growing[fn[frame]] = new FlameNode(node, fn[frame], node.depth + 1)));
			child.weight += weight;
			child.frames.push(frame);
			return child;
		};
		if (!this.isInverted) {
			const total = this.measure.total();
			for (const caller of node.parent ? frames : [0])
				for (let frame = firstChild[caller]; frame; frame = nextSibling[frame])
					if (total[frame]) add(frame, total[frame]);
		} else {
			const self = this.measure.self();
			for (const leaf of node.parent ? [] : this.leaves()) add(leaf, self[leaf]).frames.push(leaf);
			for (let i = 0; i < frames.length; i += 2)
				if (parent[frames[i]]) add(parent[frames[i]], self[frames[i + 1]]).frames.push(frames[i + 1]);
		}
		for (const child of children) growing[child.fn] = null;
		return (node.children = children.sort((a, b) => b.weight - a.weight || a.fn - b.fn));
	}

	/**
	 * Another figure of a node's samples, such as their number.
	 * @param {FlameNode} node
	 * @param {Measure} measure
	 */
	amount({ parent, frames }, measure) {
		if (!parent) return measure.all;
		const amounts = this.isInverted ? measure.self() : measure.total();
		const step = this.isInverted ? 2 : 1;
		let sum = 0;
		for (let i = step - 1; i < frames.length; i += step) sum += amounts[frames[i]];
		return sum;
	}

	/**
	 * Follows a path as far as this tree has it.
	 * @param {string} path
	 */
	find(path) {
		let node = this.root;
		for (const name of path ? path.split(".") : []) {
			const fn = parseInt(name, 36);
			const child = this.childrenOf(node).find(each => each.fn === fn);
			if (!child) break;
			node = child;
		}
		return node;
	}

	/**
	 * Finds the nodes of the marked functions that lie under no other such node, and grows no tree for that.
	 * Gives their weight, which counts each sample once, and the way to each, the heaviest first.
	 * @param {Uint8Array} marks By function.
	 */
	search(marks) {
		const { fn, parent } = this.stacks;
		const self = this.measure.self();
		/** @type {number[]} */
		const chain = [];
		/** For each match, its weight and one of its leaves. */
		const weights = /** @type {number[]} */ ([]);
		const examples = /** @type {number[]} */ ([]);
		const walk = (/** @type {number} */ leaf) => {
			chain.length = 0;
			for (let frame = leaf; frame; frame = parent[frame]) chain.push(fn[frame]);
			if (!this.isInverted) chain.reverse();
			return chain.findIndex(each => marks[each]) + 1;
		};
		// Paths are told apart by a hash of 53 bits.
		/** @type {Map<number, number>} */
		const places = new Map();
		for (const leaf of this.leaves()) {
			const length = walk(leaf);
			let low = 1;
			let high = 2;
			for (let i = 0; i < length; i++) {
				low = Math.imul((low ^ (low >>> 15)) + chain[i], 0x9e3779b1);
				high = Math.imul((high ^ (high >>> 13)) + chain[i], 0x85ebca6b);
			}
			if (!length) continue;
			const key = (high >>> 11) * 2 ** 32 + (low >>> 0);
			const place = places.get(key) ?? examples.push(leaf) - 1;
			places.set(key, place);
			weights[place] = (weights[place] ?? 0) + self[leaf];
		}
		const order = lowest([...weights.keys()], place => -weights[place], weights.length);
		return {
			count: order.length,
			weight: weights.reduce((sum, weight) => sum + weight, 0),
			path: (/** @type {number} */ match) => {
				const length = walk(examples[order[match]]);
				return chain
					.slice(0, length)
					.map(each => each.toString(36))
					.join(".");
			},
		};
	}
}
