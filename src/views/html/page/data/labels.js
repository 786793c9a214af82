// The processes, threads, regions and devices of a run, and what they are called.
import { entryOf } from "../base/lists.js";
import { baseName, printable } from "../base/words.js";

/**
 * @import { Data, Packed, Tasks } from "./format.js"
 *
 * @typedef {object} Task A process or a thread.
 * @property {number} id
 * @property {number} process The id of its process, or of itself.
 * @property {number} number Its pid or tid.
 * @property {number} rank Or -1.
 * @property {string} name
 * @property {string} host
 * @property {string} arguments
 * @property {number} start
 * @property {number} end
 * @property {boolean} outlives It went on after the run, and `end` is that of the run.
 * @property {Task[]} threads Those of a process.
 * @property {string} hint The arguments that tell a process from its namesakes.
 */

export const NO_NAME = "(no name)";
const MOST_PATH_NAMES = 16;

/**
 * A lane's title has little room, so a hint loses its folders and its marks of omission.
 * @param {string} hint
 */
const briefly = hint =>
	hint
		.split(" ")
		.filter(word => word !== "...")
		.map(word => (baseName(word) || word).replace(/^'|'$/g, ""))
		.join(" ");

export class Labels {
	/**
	 * @param {Data} data
	 * @param {Packed} packed
	 */
	constructor(data, packed) {
		this.texts = data.texts.map(printable);
		this.wall = data.run.wall;
		// These are indexed by id, so their first place is empty.
		this.processes = this.loadTasks(packed, data.processes);
		this.threads = this.loadTasks(packed, data.threads);
		this.threads.forEach(thread => this.adopt(thread));

		/** @type {Map<string, Task[]>} */
		const namesakes = new Map();
		this.processes.forEach(process => entryOf(namesakes, process.name, () => []).push(process));
		for (const alike of namesakes.values())
			if (alike.every(process => process.arguments === alike[0].arguments))
				alike.forEach(process => (process.hint = ""));
		this.ranks = [...new Set(this.processes.map(process => process.rank).filter(rank => rank >= 0))].sort(
			(a, b) => a - b,
		);
		this.hasRanks = this.ranks.length > 1;

		const regions = packed.list(data.regions);
		this.regionParents = Int32Array.from([0, ...regions.parent]);
		this.regionNames = Int32Array.from([0, ...regions.name]);
		this.regionDepths = new Int32Array(this.regionNames.length).fill(-1);
		for (let id = 1; id < this.regionDepths.length; id++)
			this.regionDepths[id] = this.regionDepths[this.regionParents[id]] + 1;
		this.isRecursion = this.findRecursion();

		const devices = packed.list(data.devices);
		this.devices = [
			"",
			...Array.from(devices.name, (name, i) =>
				[
					this.texts[name] || "GPU",
					devices.name.length > 1 && this.texts[devices.address[i]],
					this.hasRanks && this.texts[devices.host[i]],
				]
					.filter(Boolean)
					.join(" "),
			),
		];
	}

	/**
	 * @param {Packed} packed
	 * @param {Tasks} places
	 */
	loadTasks(packed, places) {
		const list = packed.list(places);
		/** @type {Task[]} */
		const tasks = new Array(list.id.length + 1);
		list.id.forEach((id, i) => {
			const outlives = Number.isNaN(list.end[i]);
			tasks[id] = {
				id,
				process: list.process[i],
				number: list.number[i],
				rank: list.rank[i] >= 0 ? list.rank[i] : -1,
				name: this.name(list.name[i]),
				host: this.texts[list.host[i]],
				arguments: this.texts[list.arguments[i]],
				start: list.start[i] || 0,
				end: outlives ? this.wall : list.end[i],
				outlives,
				threads: [],
				hint: briefly(this.texts[list.hint[i]]),
			};
		});
		return tasks;
	}

	/**
	 * A thread whose own end was not seen has ended with its process.
	 * @param {Task} thread
	 */
	adopt(thread) {
		const process = this.processes[thread.process];
		process.threads.push(thread);
		if (thread.outlives) {
			thread.end = process.end;
			thread.outlives = process.outlives;
		}
	}

	/** @param {number} text */
	name(text) {
		return this.texts[text] || NO_NAME;
	}

	/** @param {Task} task */
	title({ name, number, rank, hint }) {
		return `${name}${hint && " " + hint} (${number}${this.hasRanks && rank >= 0 ? ", rank " + rank : ""})`;
	}

	/** @param {number} id */
	regionName(id) {
		return this.name(this.regionNames[id]);
	}

	/** @param {number} id */
	regionPath(id) {
		const names = [];
		let at = id;
		for (; at && names.length < MOST_PATH_NAMES; at = this.regionParents[at]) names.unshift(this.regionName(at));
		return (at ? "\u2026/" : "") + names.join("/");
	}

	/** Marks the regions that lie inside another of their name. */
	findRecursion() {
		const { regionParents, regionNames } = this;
		const children = Array.from(regionParents, () => /** @type {number[]} */ ([]));
		for (let id = 1; id < regionParents.length; id++) children[regionParents[id]].push(id);
		const marks = new Uint8Array(regionParents.length);
		const open = new Int32Array(this.texts.length);
		// A negative id stands for leaving the region.
		for (let todo = children[0], id; (id = todo.pop());) {
			if (id > 0) {
				marks[id] = Number(open[regionNames[id]]++ > 0);
				todo.push(-id);
				for (const child of children[id]) todo.push(child);
			} else {
				open[regionNames[-id]]--;
			}
		}
		return marks;
	}

	/**
	 * Marks the regions that have this one's name, or lie inside one that has, as --region does.
	 * @param {number} id
	 */
	regionsInside(id) {
		const inside = new Uint8Array(this.regionNames.length);
		for (let each = 1; each < inside.length; each++)
			inside[each] = inside[this.regionParents[each]] || Number(this.regionNames[each] === this.regionNames[id]);
		return inside;
	}
}
