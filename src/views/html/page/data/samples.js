// The samples of a run, and what a selection leaves of them.
// A sum is all the samples with one thread, region, stack and activity. Its moments say when they were taken.
import { firstWhere, lookUp, Memo } from "../base/lists.js";
import { Leaves } from "./leaves.js";
import { Measure } from "./measure.js";
import { Stacks } from "./stacks.js";

/**
 * @import { Packed, StoredMoments, StoredSamples, Time } from "./format.js"
 * @import { Labels } from "./labels.js"
 * @import { Scope } from "./scope.js"
 */

export const RUNNING = 0;
export const WAITING = 1;
export const ON_GPU = 2;

/** The kinds of sums that count. Each further event of --exact has the next kind. */
const KINDS_OF_TIME = { cpu: [RUNNING], wait: [WAITING], wall: [RUNNING, WAITING], gpu: [ON_GPU] };

/** A moment with no length is a slice of time, given by its middle. They go by thread, and then by time. */
export class Moments {
	/**
	 * @param {StoredMoments} stored
	 * @param {Packed} packed
	 * @param {Int32Array} threadOfSum
	 */
	constructor({ slice, list }, packed, threadOfSum) {
		this.slice = slice;
		this.threadOfSum = threadOfSum;
		this.sum = packed.ids(list.sum);
		this.start = packed.column(list.start);
		this.length = packed.column(list.length);
		this.count = packed.column(list.count);
		this.weight = packed.column(list.weight);
	}

	/**
	 * Gives the index of a thread's first moment, or of the next thread's if it has none.
	 * @param {number} thread
	 */
	firstOf(thread) {
		return firstWhere(this.sum.length, i => this.threadOfSum[this.sum[i]] >= thread);
	}

	/**
	 * Adds what lies in a range to the amounts of each sum, by the rules of --from and --to: a slice counts if its
	 * middle is inside, a range is at least one slice wide, and a period gives its part.
	 * @param {number} from
	 * @param {number} to
	 * @param {Amounts} amounts
	 */
	addRange(from, to, { counts, weights }) {
		const { sum, start, length, count, weight } = this;
		const margin = Math.floor(Math.max(this.slice + 1 - (to - from), 0) / 2);
		for (let i = 0; i < sum.length; i++) {
			const begin = start[i];
			const end = begin + length[i];
			if (begin === end ? begin < from - margin || begin >= to + margin : end < from || begin >= to) continue;
			counts[sum[i]] += count[i];
			weights[sum[i]] +=
				begin === end
					? weight[i]
					: Math.round((Math.min(end, to) - Math.max(begin, from)) * (weight[i] / length[i]));
		}
	}
}

/** @typedef {{counts: Float64Array, weights: Float64Array}} Amounts For each sum. */

export class Samples {
	/**
	 * @param {StoredSamples} stored
	 * @param {Packed} packed
	 * @param {Labels} labels
	 */
	constructor(stored, packed, labels) {
		const { sums } = stored;
		this.stacks = new Stacks(stored, packed, labels);
		this.activityNames = stored.activities;
		this.otherEvents = stored.events.slice(1).map(({ name }) => /** @type {Time} */ ("event:" + name));
		/** @type {Record<Time, number[]>} */
		this.kindsOf = { ...KINDS_OF_TIME };
		this.otherEvents.forEach((time, i) => (this.kindsOf[time] = [ON_GPU + 1 + i]));
		this.thread = packed.ids(sums.thread);
		this.region = packed.ids(sums.region);
		this.frame = packed.ids(sums.frame);
		this.line = packed.ids(sums.line);
		this.call = packed.ids(sums.call);
		this.kind = packed.ids(sums.kind);
		this.activity = packed.ids(sums.activity);
		this.isOld = packed.ids(sums.isOld);
		this.count = this.kind.length;
		/** @type {Amounts} */
		this.whole = { counts: packed.column(sums.count), weights: packed.column(sums.weight) };
		this.hostMoments = new Moments(stored.hostMoments, packed, this.thread);
		this.gpuMoments = new Moments(stored.gpuMoments, packed, this.thread);

		// The innermost frame of a wait is its reason, and the one below that is the function that waits.
		this.isReason = new Uint8Array(this.stacks.count);
		this.ownFrame = this.frame.map((frame, sum) => {
			this.isReason[frame] ||= Number(this.kind[sum] === WAITING);
			return this.kind[sum] === WAITING ? this.stacks.parent[frame] : frame;
		});
		this.innermostLine = lookUp(this.ownFrame, this.stacks.line);
		this.leaves = new Leaves(this.stacks, this.frame, this.isReason);
		this.isIdle = new Uint8Array(labels.threads.length);
		for (const thread of packed.ids(stored.idle.thread)) this.isIdle[thread] = 1;
		/** @type {Memo<Amounts>} */
		this.rangeMemo = new Memo();
		/** The weight of each kind of sum. */
		this.totals = this.sumBy(this.whole.weights, () => true, this.kind, ON_GPU + 1 + this.otherEvents.length);
	}

	/**
	 * The weight of the whole run.
	 * @param {Time} time
	 */
	total(time) {
		return this.kindsOf[time].reduce((sum, kind) => sum + this.totals[kind], 0);
	}

	/**
	 * What a pool's thread or a launcher waits says nothing about the job.
	 * @param {number} sum
	 */
	isIdleWait(sum) {
		return this.kind[sum] === WAITING && this.isIdle[this.thread[sum]] > 0;
	}

	/**
	 * Gives the sum of a kernel or a copy, or -1 if the page has merged it with others.
	 * @param {Scope["call"] & {}} call
	 */
	sumOfLaunch({ calls, index }) {
		const moments = this.gpuMoments;
		const first = moments.firstOf(calls.thread[index]);
		const count = moments.firstOf(calls.thread[index] + 1) - first;
		const start = calls.start[index];
		const name = calls.view === "copy" ? `[${calls.name(index)}]` : calls.name(index);
		for (
			let i = first + firstWhere(count, at => moments.start[first + at] >= start);
			i < first + count && moments.start[i] === start;
			i++
		) {
			const sum = moments.sum[i];
			if (
				moments.length[i] === calls.end[index] - start &&
				this.stacks.name(this.stacks.fn[this.frame[sum]]) === name
			)
				return sum;
		}
		return -1;
	}

	/**
	 * The amounts in a selection's range, of all threads and regions.
	 * @param {Scope} scope
	 */
	inRange(scope) {
		const { hasRange, from, to, call, gpuCalls } = scope;
		return !hasRange
			? this.whole
			: this.rangeMemo.get([from, to, call?.calls, call?.index], () => {
					const amounts = { counts: new Float64Array(this.count), weights: new Float64Array(this.count) };
					this.hostMoments.addRange(from, to, amounts);
					if (
						!call ||
						!this.addLaunches(
							gpuCalls.map(calls => [calls, calls.within(scope)]),
							amounts,
						)
					)
						this.gpuMoments.addRange(from, to, amounts);
					// Samples that have no times belong to every range.
					for (let sum = 0; sum < this.count && !this.hostMoments.slice; sum++) {
						if (this.kind[sum] !== ON_GPU) {
							amounts.counts[sum] = this.whole.counts[sum];
							amounts.weights[sum] = this.whole.weights[sum];
						}
					}
					return amounts;
				});
	}

	/**
	 * Adds whole kernels and copies. Adds nothing, and gives false, if the page has merged any of them.
	 * @param {[import("./calls.js").Calls, Uint32Array][]} groups
	 * @param {Amounts} amounts
	 */
	addLaunches(groups, { counts, weights }) {
		const found = groups.flatMap(([calls, items]) =>
			Array.from(
				items.filter(index => calls.isTimed(index)),
				index => [this.sumOfLaunch({ calls, index }), calls.end[index] - calls.start[index]],
			),
		);
		if (found.some(([sum]) => sum < 0)) return false;
		for (const [sum, ns] of found) {
			counts[sum]++;
			weights[sum] += ns;
		}
		return true;
	}

	/**
	 * Gives a test of whether a sum is of a kind of time, and of a selection's threads and regions.
	 * @param {Time} time
	 * @param {Uint8Array | null} threads
	 * @param {Uint8Array | null} regions
	 */
	sieve(time, threads, regions) {
		const { kind, thread, region } = this;
		const counts = this.totals.map((_, each) => Number(this.kindsOf[time].includes(each)));
		return (/** @type {number} */ sum) =>
			counts[kind[sum]] > 0 && (!threads || threads[thread[sum]] > 0) && (!regions || regions[region[sum]] > 0);
	}

	/**
	 * @param {Float64Array} amounts
	 * @param {(sum: number) => boolean} passes
	 */
	measure(amounts, passes) {
		const bySum = new Float64Array(this.count);
		for (let sum = 0; sum < bySum.length; sum++) if (amounts[sum] && passes(sum)) bySum[sum] = amounts[sum];
		return new Measure(this, bySum);
	}

	/**
	 * Sums up the amounts that pass, for each thread, region or the like.
	 * @param {Float64Array} amounts
	 * @param {(sum: number) => boolean} passes
	 * @param {Int32Array} groups That of each sum.
	 * @param {number} count How many there are.
	 */
	sumBy(amounts, passes, groups, count) {
		const totals = new Float64Array(count);
		for (let sum = 0; sum < amounts.length; sum++)
			if (amounts[sum] && passes(sum)) totals[groups[sum]] += amounts[sum];
		return totals;
	}
}
