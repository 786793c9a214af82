// The rows of the timeline: each device, and each process with its threads, their regions and its GPU queues.
import { entryOf, indicesWhere, lazy, where } from "../base/lists.js";
import { hasAll, wordsOf } from "../base/words.js";
import { busyPeriods } from "./calls.js";

/**
 * @import { Calls } from "./calls.js"
 * @import { Task } from "./labels.js"
 * @import { Profile } from "./profile.js"
 * @import { Scope } from "./scope.js"
 *
 * @typedef {object} Track Calls that do not overlap, in the order of time.
 * @property {Calls} calls
 * @property {number[]} items
 * @property {number[]} runs
 *
 * @typedef {object} Lane
 * @property {string} title
 * @property {number} indent
 * @property {Task} [process]
 * @property {Task} [thread] Whose it is.
 * @property {Task[]} [threads] It shows the activity of these.
 * @property {Track} [track] It shows these calls.
 * @property {() => DeviceUse[]} [use] It shows the kernels and the copies of a device.
 *
 * @typedef {{calls: Calls, periods: Float64Array, runs: Uint32Array}} DeviceUse
 */

const MOST_TRACKS = 16;

/**
 * Spreads calls over tracks, since start/stop ranges and the launches of an out-of-order queue can overlap.
 * @param {Calls} calls
 * @param {number[]} items
 */
function tracksOf(calls, items) {
	const { start, end } = calls;
	const single = calls.runs ? items.filter(i => !calls.isRun(i)) : items;
	if (single.some((item, at) => start[item] < start[single[at - 1]])) single.sort((a, b) => start[a] - start[b]);
	/** @type {Track[]} */
	const tracks = [{ calls, items: [], runs: calls.runs ? items.filter(i => calls.isRun(i)) : [] }];
	const ends = [0];
	for (const item of single) {
		let free = 0;
		while (ends[free] > start[item] && free < MOST_TRACKS - 1) free++;
		(tracks[free] ??= { calls, items: [], runs: [] }).items.push(item);
		ends[free] = end[item];
	}
	return tracks;
}

/**
 * Gives for each owner its tracks, level by level.
 * @param {Calls} calls
 * @param {(item: number) => number} ownerOf
 * @param {(item: number) => number} levelOf
 */
function groupCalls(calls, ownerOf, levelOf) {
	/** @type {Map<number, number[]>[]} */
	const owners = [];
	const none = () => [];
	for (let i = 0; i < calls.length; i++)
		if (calls.isTimed(i)) entryOf((owners[ownerOf(i)] ??= new Map()), levelOf(i), none).push(i);
	return owners.map(levels =>
		[...levels].sort((a, b) => a[0] - b[0]).map(([level, items]) => ({ level, tracks: tracksOf(calls, items) })),
	);
}

export class Lanes {
	/** @param {Profile} profile */
	constructor(profile) {
		const { labels, spans } = profile;
		this.profile = profile;
		this.regions = groupCalls(
			spans,
			i => spans.thread[i],
			i => labels.regionDepths[spans.region[i]],
		);
		this.queues = profile.gpuCalls.map(calls =>
			groupCalls(
				calls,
				i => labels.threads[calls.thread[i]].process,
				i => calls.queue[i],
			),
		);
		/** @type {Lane[]} */
		this.devices = labels.devices
			.slice(1)
			.map((name, i) => ({ title: "GPU: " + name, indent: 0, use: lazy(() => this.useOf(i + 1)) }));
		this.processes = labels.processes
			.filter(Boolean)
			.sort((a, b) => a.rank - b.rank || a.start - b.start || a.id - b.id);
		this.idleCount = labels.threads.filter(thread => this.isIdle(thread)).length;
	}

	/** @param {number} device */
	useOf(device) {
		return this.profile.gpuCalls.map(calls => {
			const items = indicesWhere(calls.length, i => calls.device[i] === device);
			return {
				calls,
				periods: busyPeriods([[calls, items]]),
				runs: where(items, i => calls.isRun(i) && calls.isTimed(i)),
			};
		});
	}

	/**
	 * A pool's thread that hardly runs gets a lane only when that is asked for.
	 * @param {Task} thread
	 */
	isIdle(thread) {
		const { samples, labels } = this.profile;
		return (
			samples.isIdle[thread.id] > 0 &&
			!this.regions[thread.id] &&
			thread.number !== labels.processes[thread.process].number
		);
	}

	/**
	 * @param {Task} process
	 * @param {Task[]} threads
	 * @returns {Lane[]}
	 */
	ofProcess(process, threads) {
		const { labels } = this.profile;
		const isOne = threads.length === 1 && threads[0].number === process.number;
		/** @type {Lane[]} */
		const lanes = [{ title: labels.title(process), indent: 0, process, threads: isOne ? threads : undefined }];
		for (const thread of threads) {
			if (!isOne)
				lanes.push({
					title: `${thread.name} (${thread.number})`,
					indent: 1,
					process,
					thread,
					threads: [thread],
				});
			for (const { tracks } of this.regions[thread.id] ?? [])
				for (const track of tracks) lanes.push({ title: "", indent: 2, process, thread, track });
		}
		this.queues.forEach((queues, isCopies) => {
			for (const { level, tracks } of queues[process.id] ?? [])
				tracks.forEach((track, i) =>
					lanes.push({
						title: i ? "" : `GPU queue${level ? " " + level : ""}${isCopies ? ", copies" : ""}`,
						indent: 1,
						process,
						track,
					}),
				);
		});
		return lanes;
	}

	/**
	 * Gives the processes by their weight in a selection's range and region, and else by their wall time.
	 * @param {Scope} scope
	 */
	busiestFirst(scope) {
		const weights = scope.weightsOfThreads();
		const sums = this.profile.labels.processes.map(({ threads }) =>
			threads.reduce((sum, { id }) => sum + weights[id], 0),
		);
		return [...this.processes].sort((a, b) => sums[b.id] - sums[a.id] || b.end - b.start - (a.end - a.start));
	}

	/**
	 * @param {string} search
	 * @param {boolean} withIdle
	 * @param {number} chosenThread It has a lane even if it is idle.
	 * @param {Task[]} order The processes.
	 */
	list(search, withIdle, chosenThread, order) {
		const words = wordsOf(search);
		const { labels } = this.profile;
		const processes = order.flatMap(process => {
			const about = `${labels.title(process)} ${process.host} ${process.arguments}`;
			const isFound = hasAll(about, words);
			const threads = process.threads.filter(thread =>
				isFound
					? withIdle || thread.id === chosenThread || !this.isIdle(thread)
					: hasAll(`${about} ${thread.name} ${thread.number}`, words),
			);
			return isFound || threads.length ? this.ofProcess(process, threads) : [];
		});
		return [...this.devices.filter(lane => hasAll(lane.title, words)), ...processes];
	}
}
