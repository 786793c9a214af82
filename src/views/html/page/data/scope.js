// The selection: which threads, regions and part of the run the state stands for, and the samples in it.
import { lazy } from "../base/lists.js";
import { MARKS } from "../base/words.js";

/**
 * @import { State } from "../state.js"
 * @import { Calls } from "./calls.js"
 * @import { Time } from "./format.js"
 * @import { Profile } from "./profile.js"
 */

/**
 * A scope has to be made anew when any of these changes.
 * @param {State} state
 */
export const scopeKey = ({ time, from, to, rank, process, thread, region, busy, call }) => [
	time,
	from,
	to,
	rank,
	process,
	thread,
	region,
	busy,
	call,
];

/**
 * The state's name for a call.
 * @param {Calls} calls
 * @param {number} index
 */
export const callName = (calls, index) => `${calls.view}.${index}`;

/**
 * @param {Profile} profile
 * @param {string} name
 */
function findCall(profile, name) {
	const [view, row] = name.split(".");
	const index = Number(row);
	const calls = [profile.spans, ...profile.gpuCalls].find(each => each.view === view);
	return calls && index < calls.table.count && calls.isTimed(index) ? { calls, index } : null;
}

export class Scope {
	/**
	 * Whatever a state names that the profile lacks, as after an edit of the URL, is left out.
	 * @param {Profile} profile
	 * @param {State} state
	 */
	constructor(profile, state) {
		const { labels, samples, run, times } = profile;
		const call = (this.call = findCall(profile, state.call));
		this.profile = profile;
		this.gpuCalls = profile.gpuCalls;
		const wishes = [call?.calls.ofGpu && "gpu", state.time, profile.data.samples.time, times[0]];
		this.time = /** @type {Time} */ (wishes.find(wish => times.some(time => time === wish)) ?? "cpu");

		const from = call ? call.calls.start[call.index] : Math.max(state.from, 0);
		const to = call ? Math.max(call.calls.end[call.index], from + 1) : state.to;
		this.hasRange = !profile.isDiff && (to < 0 ? from > 0 : from < to);
		this.from = this.hasRange ? from : 0;
		// The middle of the last slice of time may lie after the end of the run.
		this.to = this.hasRange && to >= 0 && (call || to < run.wall) ? to : Infinity;

		this.thread = labels.threads[call ? call.calls.thread[call.index] : state.thread]?.id ?? 0;
		this.process = labels.threads[this.thread]?.process ?? labels.processes[state.process]?.id ?? 0;
		const rank = labels.processes[this.process]?.rank ?? state.rank;
		this.rank = labels.hasRanks && labels.ranks.includes(rank) ? rank : -1;
		this.hasOwner = this.process > 0 || this.rank >= 0;
		this.threads = this.threadsOf(this.rank, this.process, this.thread);

		const region = !call ? state.region : call.calls.ofGpu ? 0 : call.calls.region[call.index];
		this.region = region < labels.regionNames.length ? region : 0;
		this.regions = this.region ? labels.regionsInside(this.region) : null;
		this.isWhole = !this.hasRange && !this.hasOwner && !this.region;

		this.amounts = lazy(() => samples.inRange(this));
		/** Whoever chooses one idle thread wants to see its waits. */
		this.hidesIdle = state.busy && !this.thread && (this.time === "wait" || this.time === "wall");
		const passes = this.sieveOfTime();
		/** For a diff, these are of the new run. */
		this.weight = lazy(() => samples.measure(this.amounts().weights, sum => passes(sum) && !samples.isOld[sum]));
		this.count = lazy(() => samples.measure(this.amounts().counts, sum => passes(sum) && !samples.isOld[sum]));
		this.oldWeight = lazy(() =>
			samples.measure(this.amounts().weights, sum => passes(sum) && samples.isOld[sum] > 0),
		);
		this.bothWeights = lazy(() => samples.measure(this.amounts().weights, passes));
	}

	/**
	 * Marks the threads of a rank, a process and a thread, by id.
	 * @param {number} rank
	 */
	threadsOf(rank, process = 0, thread = 0) {
		const { threads } = this.profile.labels;
		const marks = new Uint8Array(threads.length).fill(1, 0, 1);
		threads.forEach(each => {
			marks[each.id] = Number(
				(rank < 0 || each.rank === rank) &&
					(!process || each.process === process) &&
					(!thread || each.id === thread),
			);
		});
		return marks;
	}

	/**
	 * Tests a sum for a kind of time, the region and the threads.
	 * @param {Time} time
	 * @param {Uint8Array | null} threads
	 */
	sieve(time, threads = this.threads) {
		return this.profile.samples.sieve(time, threads, this.profile.knowsRegions(time) ? this.regions : null);
	}

	/**
	 * The same for the chosen kind of time.
	 * @param {Uint8Array | null} threads
	 */
	sieveOfTime(threads = this.threads) {
		const { samples } = this.profile;
		const passes = this.sieve(this.time, threads);
		return this.hidesIdle ? (/** @type {number} */ sum) => passes(sum) && !samples.isIdleWait(sum) : passes;
	}

	/** The weight of each thread in the range and the region, be it selected or not. */
	weightsOfThreads() {
		const { samples, labels } = this.profile;
		return samples.sumBy(this.amounts().weights, this.sieveOfTime(null), samples.thread, labels.threads.length);
	}

	/**
	 * Words a weight, with the mark of its quality.
	 * @param {number} weight
	 * @param {boolean} ofCalls It depends on who has called whom.
	 */
	word(weight, ofCalls = false) {
		const { profile, time } = this;
		return MARKS[ofCalls ? profile.qualityOfCalls(time) : profile.qualityOf(time)] + profile.wording(time)(weight);
	}

	/** The same selection as a change of state, with no call standing for it. */
	spelledOut() {
		const { hasRange, from, to, rank, process, thread, region } = this;
		return { from: hasRange ? from : -1, to: to < Infinity ? to : -1, rank, process, thread, region, call: "" };
	}
}
