// All that the page knows, unpacked.
import { humanCount, humanTime, printable } from "../base/words.js";
import { Calls } from "./calls.js";
import { Stored } from "./columns.js";
import { Labels } from "./labels.js";
import { Samples } from "./samples.js";

/**
 * @import { Quality } from "../base/words.js"
 * @import { Data, Packed, Time } from "./format.js"
 */

export class Profile {
	/**
	 * @param {Data} data
	 * @param {Packed} packed
	 */
	constructor(data, packed) {
		this.data = data;
		this.run = data.run;
		this.isDiff = Boolean(data.oldRun);
		this.labels = new Labels(data, packed);
		this.samples = new Samples(data.samples, packed, this.labels);
		this.stacks = this.samples.stacks;
		this.times = data.samples.times.flatMap(time => (time === "cpu" ? [time, ...this.samples.otherEvents] : time));
		this.tables = data.tables.map(table => new Stored(table, packed, this.labels.texts));
		this.noTable = new Stored({ view: "", per: "", all: 0, columns: [] }, packed, []);
		this.spans = new Calls(this.table("span"), packed, this.labels);
		this.kernels = new Calls(this.table("dispatch"), packed, this.labels);
		this.copies = new Calls(this.table("copy"), packed, this.labels);
		this.gpuCalls = [this.kernels, this.copies];
	}

	/**
	 * A view that the page lacks has no rows.
	 * @param {string} view
	 */
	table(view, per = "run") {
		return this.tables.find(({ about }) => about.view === view && about.per === per) ?? this.noTable;
	}

	/**
	 * The widest kind of time that the threads' samples give, if any is a time.
	 * @returns {Time | undefined}
	 */
	get activityTime() {
		return /** @type {Time[]} */ (["wall", "cpu", "wait"]).find(
			time => this.times.includes(time) && this.isTime(time),
		);
	}

	/**
	 * Whether the weights are nanoseconds, and not counts of an event.
	 * @param {Time} time
	 */
	isTime(time) {
		return time === "cpu" ? Boolean(this.run.sampling?.isTime) : !time.startsWith("event:");
	}

	/**
	 * Gives the event whose amounts the weights are, if there is one.
	 * @param {Time} time
	 */
	eventOf(time) {
		return this.data.samples.events.find(({ name }, i) => time === (i ? "event:" + name : "cpu"));
	}

	/** @param {Time} time */
	timeName(time) {
		return !this.isTime(time)
			? printable(this.eventOf(time)?.name ?? "samples")
			: `${time === "cpu" || time === "gpu" ? time.toUpperCase() : time} time`;
	}

	/** @param {Time} time */
	wording(time) {
		return this.isTime(time) ? humanTime : humanCount;
	}

	/** @param {Quality} otherwise */
	qualityOfSums(otherwise) {
		return this.run.sumsArePartial ? "partial" : otherwise;
	}

	/**
	 * That of what a function, a line or a thread has had itself.
	 * @param {Time} time
	 */
	qualityOf(time) {
		return this.qualityOfSums(time === "gpu" ? "measured" : (this.eventOf(time)?.quality ?? "estimated"));
	}

	/**
	 * That of an amount that depends on who has called whom.
	 * @param {Time} time
	 */
	qualityOfCalls(time) {
		const quality = this.qualityOf(time);
		return this.hasDrawnCallers(time) && quality !== "partial" ? "estimated" : quality;
	}

	/**
	 * Whether the weights are counts from --exact, which has no samples.
	 * @param {Time} time
	 */
	isExact(time) {
		return Boolean(this.eventOf(time)) && this.run.sampling?.sampler === "exact";
	}

	/**
	 * An exact run with too many stacks keeps only a random draw of each line's callers.
	 * @param {Time} time
	 */
	hasDrawnCallers(time) {
		return (
			this.isExact(time) &&
			[this.run, this.data.oldRun].some(run => run?.sampling?.sampler === "exact" && run.sampling.thinned)
		);
	}

	/**
	 * Only the exact counts of older formats do not.
	 * @param {Time} time
	 */
	knowsCallers(time) {
		return !this.eventOf(time) || [this.run, this.data.oldRun].every(run => run?.sampling?.hasCallers ?? true);
	}

	/** @param {Time} time */
	knowsRegions(time) {
		return time === "gpu" || time === "wait" || Boolean(this.run.sampling?.hasRegions);
	}
}
