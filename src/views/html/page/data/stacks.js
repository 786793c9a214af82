// The tree of all call stacks. A frame is a line of a function, on top of its caller's frame.
// All ids count from 1. Frames are in depth-first order: all that a frame calls lies between it and `after[frame]`.
import { entryOf, lookUp } from "../base/lists.js";

/**
 * @import { Packed, StoredSamples } from "./format.js"
 * @import { Labels } from "./labels.js"
 *
 * @typedef {"function" | "line" | "module"} Grain
 */

/**
 * Gives for each frame the first one after it that it does not call.
 * @param {Int32Array} parent
 */
function findEnds(parent) {
	const after = new Int32Array(parent.length);
	for (let frame = parent.length - 1; frame >= 0; frame--) {
		after[frame] ||= frame + 1;
		after[parent[frame]] ||= after[frame];
	}
	return after;
}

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
		this.fn = lookUp(this.line, functionOfLine);
		this.after = findEnds(this.parent);
		this.functionNameOfLine = functionOfLine.map(fn => this.functions.name[fn]);
		this.lineNumbers = this.lines.number.map(number => number || NaN);

		// A function that stands for something else, such as [kernel], is a module of its own.
		/** @type {Map<number, number>} */
		const moduleIds = new Map([[0, 0]]);
		const moduleOfLine = functionOfLine.map(fn =>
			entryOf(moduleIds, this.functions.module[fn] || this.functions.name[fn], () => moduleIds.size),
		);
		this.moduleTexts = [...moduleIds.keys()];
		/** A subject is a function, a line or a module. Each grain has the subject of each line, and their number. */
		this.grains = {
			function: { ofLine: functionOfLine, count: this.functionCount },
			line: { ofLine: functionOfLine.map((_, line) => line), count: functionOfLine.length },
			module: { ofLine: moduleOfLine, count: moduleIds.size },
		};
	}

	/**
	 * The frames of a function, in their order.
	 * @param {number} fn
	 */
	framesOf(fn) {
		const frames = [];
		for (let frame = this.fn.indexOf(fn); frame > 0; frame = this.fn.indexOf(fn, frame + 1)) frames.push(frame);
		return frames;
	}

	/**
	 * Gives the frame of the user's code that has led to a frame, or 0. That is the innermost one of Python, or else
	 * the innermost that has a line, or else the innermost.
	 * @param {number} frame
	 */
	ownCaller(frame) {
		const { isOwn, isPython } = this.functions;
		const callers = [];
		for (let at = this.parent[frame]; at; at = this.parent[at]) if (isOwn[this.fn[at]]) callers.push(at);
		return (
			callers.find(at => isPython[this.fn[at]]) ??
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
