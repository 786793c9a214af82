// The tree of all call stacks. A frame is a line of a function, on top of its caller's frame.
// All ids count from 1, and a frame's id is above its parent's.
import { entryOf, lazy } from "../base/lists.js";

/**
 * @import { Packed, StoredSamples } from "./format.js"
 * @import { Labels } from "./labels.js"
 *
 * @typedef {"function" | "line" | "module"} Grain
 */

export class Stacks {
	/**
	 * @param {StoredSamples} stored
	 * @param {Packed} packed
	 * @param {Labels} labels
	 */
	constructor(stored, packed, labels) {
		this.labels = labels;
		this.functions = packed.list(stored.functions);
		this.lines = packed.list(stored.lines);
		this.parent = packed.ids(stored.frames.parent);
		this.line = packed.ids(stored.frames.line);
		this.count = this.parent.length;
		this.functionCount = this.functions.name.length;

		const functionOfLine = new Int32Array(this.lines.function);
		this.fn = this.line.map(line => functionOfLine[line]);
		this.firstChild = new Int32Array(this.count);
		this.nextSibling = new Int32Array(this.count);
		for (let frame = this.count - 1; frame > 0; frame--) {
			this.nextSibling[frame] = this.firstChild[this.parent[frame]];
			this.firstChild[this.parent[frame]] = frame;
		}

		// A function that stands for something else, such as [kernel], is a module of its own.
		/** @type {Map<number, number>} */
		const moduleIds = new Map([[0, 0]]);
		const moduleOfLine = functionOfLine.map(fn =>
			entryOf(moduleIds, this.functions.module[fn] || this.functions.name[fn], () => moduleIds.size),
		);
		this.moduleTexts = [...moduleIds.keys()];
		this.grains = {
			function: this.grainOf(functionOfLine, this.functionCount),
			line: this.grainOf(
				functionOfLine.map((_, line) => line),
				functionOfLine.length,
			),
			module: this.grainOf(moduleOfLine, moduleIds.size),
		};
	}

	/**
	 * A subject is a function, a line or a module. Its total is that of its outermost frames, so that
	 * recursion counts once.
	 * @param {Int32Array} ofLine The subject of each line.
	 * @param {number} count How many subjects there are.
	 */
	grainOf(ofLine, count) {
		const isOutermost = lazy(() => {
			const { parent, line, firstChild, nextSibling } = this;
			const flags = new Uint8Array(this.count);
			const open = new Int32Array(count);
			for (let frame = firstChild[0]; frame;) {
				flags[frame] = Number(!open[ofLine[line[frame]]]++);
				let next = firstChild[frame];
				for (; frame && !next; frame = parent[frame]) {
					open[ofLine[line[frame]]]--;
					next = nextSibling[frame];
				}
				frame = next;
			}
			return flags;
		});
		return { ofLine, count, isOutermost };
	}

	/**
	 * Gives the frame of the user's code that has led to a frame, or 0. That is the innermost one of Python, or else
	 * the innermost that has a line, or else the caller.
	 * @param {number} frame
	 */
	ownCaller(frame) {
		const callers = [];
		for (let at = this.parent[frame]; at; at = this.parent[at])
			if (this.module(this.fn[at]) && this.module(this.fn[at]) !== "[region]") callers.push(at);
		const python = callers.filter(at => this.functions.isPython[this.fn[at]]);
		return (
			python.find(at => !/\/(site|dist)-packages\/|\/lib\/python3/.test(this.file(this.fn[at]))) ??
			python[0] ??
			callers.find(at => this.lines.number[this.line[at]]) ??
			callers[0] ??
			0
		);
	}

	/** @param {number} fn */
	name(fn) {
		return this.labels.name(this.functions.name[fn]);
	}

	/** @param {number} fn */
	module(fn) {
		return this.labels.texts[this.functions.module[fn]];
	}

	/** @param {number} fn */
	file(fn) {
		return this.labels.texts[this.functions.file[fn]];
	}
}
