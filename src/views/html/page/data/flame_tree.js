// The tree that a flame graph draws: stacks merged by function, callers first or innermost first.
// It can have as many nodes as all stacks have frames, so it grows only where it is looked at.
import { entryOf, indicesWhere, lowest, sumOf } from "../base/lists.js";

/**
 * @import { Leaves } from "./leaves.js"
 * @import { Measure } from "./measure.js"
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
		 * The frames that it merges. In an inverted tree each is followed by the leaf of its stack.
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

	/**
	 * Gives the nodes one level down, the heaviest first.
	 * @param {FlameNode} node
	 */
	childrenOf(node) {
		if (node.children) return node.children;
		const { growing, measure } = this;
		const { fn, parent, after } = this.stacks;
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
			for (const caller of node.parent ? frames : [0])
				for (let frame = caller + 1; frame < after[caller]; frame = after[frame])
					if (measure.total(frame)) add(frame, measure.total(frame));
		} else {
			const byLeaf = measure.byLeaf();
			const { leaves } = measure.samples;
			for (let leaf = 0; !node.parent && leaf < leaves.count; leaf++)
				if (byLeaf[leaf]) add(leaves.frame[leaf], byLeaf[leaf]).frames.push(leaf);
			for (let i = 0; i < frames.length; i += 2)
				if (parent[frames[i]]) add(parent[frames[i]], byLeaf[frames[i + 1]]).frames.push(frames[i + 1]);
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
		let sum = 0;
		if (this.isInverted) for (let i = 1; i < frames.length; i += 2) sum += measure.byLeaf()[frames[i]];
		else for (const frame of frames) sum += measure.total(frame);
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
	 * Gives the weight of a search's matches, which counts each sample once, and the way to each, the heaviest first.
	 * @param {Matches} matches
	 */
	weigh({ ofLeaf, count, path }) {
		const byLeaf = this.measure.byLeaf();
		const weights = new Float64Array(count);
		for (let leaf = 0; leaf < byLeaf.length; leaf++) if (ofLeaf[leaf] >= 0) weights[ofLeaf[leaf]] += byLeaf[leaf];
		const present = indicesWhere(count, match => weights[match]);
		return {
			count: present.length,
			weight: sumOf(weights),
			path: (/** @type {number} */ place) => path(lowest(present, match => -weights[match], place + 1)[place]),
		};
	}
}

/**
 * A match is a node of a marked function that lies under no other such node. Finds that of each leaf, or -1, for any
 * selection, and grows no tree for that.
 * @param {Leaves} leaves
 * @param {Uint8Array} marks By function.
 * @param {boolean} isInverted
 */
export function findMatches(leaves, marks, isInverted) {
	const { fn, parent, count } = leaves.stacks;
	// The way from the root to the match of a stack that ends at a frame is known by a hash of 53 bits.
	const low = new Int32Array(count);
	const high = new Int32Array(count);
	const hasMatch = new Uint8Array(count);
	for (let frame = 1; frame < count; frame++) {
		const from = isInverted && marks[fn[frame]] ? 0 : parent[frame];
		const isPast = !isInverted && hasMatch[from];
		hasMatch[frame] = hasMatch[from] | marks[fn[frame]];
		low[frame] = isPast ? low[from] : Math.imul((low[from] ^ (low[from] >>> 15)) + fn[frame], 0x9e3779b1);
		high[frame] = isPast ? high[from] : Math.imul((high[from] ^ (high[from] >>> 13)) + fn[frame], 0x85ebca6b);
	}
	/** @type {Map<number, number>} */
	const ids = new Map();
	/** For each match, the frame of one of its leaves. @type {number[]} */
	const examples = [];
	const ofLeaf = leaves.frame.map(frame =>
		hasMatch[frame]
			? entryOf(ids, (high[frame] >>> 11) * 2 ** 32 + (low[frame] >>> 0), () => examples.push(frame) - 1)
			: -1,
	);
	const path = (/** @type {number} */ match) => {
		const chain = [];
		for (let frame = examples[match]; frame; frame = parent[frame]) chain.push(fn[frame]);
		if (!isInverted) chain.reverse();
		return chain
			.slice(0, chain.findIndex(each => marks[each]) + 1)
			.map(each => each.toString(36))
			.join(".");
	};
	return { marks, ofLeaf, count: examples.length, path };
}

/** @typedef {ReturnType<typeof findMatches>} Matches */
