// Beside the flame graph: one function's costly lines, callers and callees; or else the costliest functions.
import { byId, div, element, link, onKeys, refill, span } from "../base/dom.js";
import { indicesWhere, lowest, Memo } from "../base/lists.js";
import { baseName, humanCount, percent, printable, signed } from "../base/words.js";

/**
 * @import { Child } from "../base/dom.js"
 * @import { Source } from "../data/format.js"
 * @import { Measure } from "../data/measure.js"
 * @import { App } from "../main.js"
 */

const MOST_ENTRIES = 14;
const MOST_NEIGHBOURS = 8;
const MOST_LINES = 12;
const CONTEXT = 2;

const SOURCE_REMARKS = {
	same: "",
	newer: "The file was written after the program was built, so it may not be the text that ran.",
	unchecked: "The run has not seen this file, so it is unknown whether this is the text that ran.",
	changed: "The file has changed since the run, so its text is left out.",
};

/** @param {string} text */
const remark = text => text && element("p", { className: "dim" }, text);

/**
 * @param {Child} share
 * @param {Child} amount
 * @param {HTMLElement} what
 * @param {number} bar From 0 to 1.
 */
function entry(share, amount, what, bar) {
	const made = div("entry", span("", share), span("", amount), what);
	made.style.setProperty("--share", String(bar));
	return made;
}

export class FunctionPanel {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.stacks = app.profile.stacks;
		/** @type {Memo<void>} */
		this.memo = new Memo();
		onKeys(byId("function"), { Escape: () => this.open(0) });
	}

	/** @param {number} fn */
	open(fn) {
		this.app.change({ fn, at: "flame" });
	}

	/**
	 * Gives a figure for each function; in a diff, that is its change.
	 * @param {(measure: Measure) => Float64Array} pick
	 */
	figures(pick) {
		const { scope, profile } = this.app;
		const now = pick(scope.weight());
		const old = profile.isDiff ? pick(scope.oldWeight()) : null;
		return old ? now.map((weight, i) => weight - old[i]) : now;
	}

	/**
	 * Words a weight, or a change of one, as a share and as an amount.
	 * @param {number} weight
	 * @param {boolean} ofCalls It depends on who has called whom.
	 */
	word(weight, ofCalls = true) {
		const { scope, profile } = this.app;
		if (!profile.isDiff) return [percent(weight, scope.weight().all), scope.word(weight, ofCalls)];
		return [
			signed(weight, size => percent(size, scope.oldWeight().all)),
			signed(weight, profile.wording(scope.time)),
		];
	}

	/**
	 * @param {string} name
	 * @param {Float64Array} weights By function.
	 * @param {number} most
	 * @param {boolean} ofCalls As for word().
	 */
	listFunctions(name, weights, most, ofCalls = true) {
		const all = indicesWhere(weights.length, fn => weights[fn]);
		const top = lowest(all, fn => -Math.abs(weights[fn]), most);
		const words = top.map(fn => this.word(weights[fn], ofCalls));
		const entries = top.map((fn, i) => {
			const [share, amount] = words[i];
			const button = link(() => this.open(fn), this.stacks.name(fn));
			button.title = `${this.stacks.name(fn)}\n${this.stacks.module(fn)}`;
			return entry(
				span(!this.app.profile.isDiff ? "" : weights[fn] > 0 ? "rise" : "fall", share),
				amount,
				button,
				Math.abs(weights[fn] / weights[top[0]]),
			);
		});
		const list = div(
			name,
			...entries,
			remark(all.length > most ? `and ${humanCount(all.length - most)} more` : all.length ? "" : "None"),
		);
		// Exact counts are far wider than times.
		list.style.setProperty("--amount", `${Math.max(0, ...words.map(([, amount]) => amount.length))}ch`);
		return list;
	}

	/**
	 * Shows the costly lines of one file in their order, with the text round them if the page has it.
	 * @param {Map<number, number>} weights By line number.
	 * @param {number} file
	 * @param {number} most The weight of a full bar.
	 */
	listFile(weights, file, most) {
		const { profile } = this.app;
		const path = profile.labels.texts[file];
		const source = /** @type {Source | undefined} */ (profile.data.sources?.find(each => each.file === file));
		const near = [...weights.keys()].flatMap(number =>
			Array.from({ length: 2 * CONTEXT + 1 }, (_, i) => number - CONTEXT + i),
		);
		const numbers = [...new Set(near)]
			.filter(number => weights.has(number) || source?.lines[number] !== undefined)
			.sort((a, b) => a - b);
		const texts = numbers.map(number => (source?.lines[number] ?? "").replaceAll("\t", "  "));
		const indent = Math.min(...texts.filter(text => text.trim()).map(text => text.search(/\S/)));
		const hasText = texts.some(Boolean);
		const digits = String(numbers.at(-1)).length;
		const entries = numbers.map((number, i) => {
			const weight = weights.get(number) ?? 0;
			const [share, amount] = weight ? this.word(weight) : [];
			const text = printable(texts[i].slice(indent));
			const what = hasText
				? span(weight ? "code" : "code dim", span("dim", String(number).padStart(digits) + " "), text)
				: span("code", `${baseName(path)}:${number}`);
			what.title = `${path}:${number}\n${text.trim()}`;
			const made = entry(share, amount, what, weight / most);
			made.classList.toggle("gap", hasText && i > 0 && number > numbers[i - 1] + 1);
			return made;
		});
		return [
			hasText && file !== this.stacks.functions.file[this.app.state.fn] && remark(baseName(path)),
			...entries,
			remark(source ? SOURCE_REMARKS[source.state] : ""),
		];
	}

	/**
	 * A line's cost is with all that it calls.
	 * @param {number} fn
	 */
	listLines(fn) {
		const { scope, profile } = this.app;
		const { lines } = this.stacks;
		const totals = scope.weight().linesOf(fn);
		const all = indicesWhere(totals.length, line => totals[line] && lines.number[line]);
		const top = lowest(all, line => -totals[line], MOST_LINES);
		const files = [...new Set(top.map(line => lines.file[line]))].flatMap(file =>
			this.listFile(
				new Map(top.filter(line => lines.file[line] === file).map(line => [lines.number[line], totals[line]])),
				file,
				totals[top[0]],
			),
		);
		if (!scope.weight().totalBy("function")[fn])
			return div("lines", remark("The selection has none of its samples."));
		return div(
			"lines",
			...files,
			remark(
				!all.length
					? "Its lines are not known. A build with -g has them."
					: all.length > top.length
						? `and ${humanCount(all.length - top.length)} more, in the table by line`
						: "",
			),
			remark(
				all.length && !profile.data.sources ? "For the text of the lines, export with --source FOLDER." : "",
			),
		);
	}

	/** @param {number} fn */
	describe(fn) {
		const { stacks } = this;
		const { profile, scope } = this.app;
		const heading = (/** @type {string} */ text) => element("h4", {}, text);
		const [self, total] = [
			this.word(this.figures(each => each.selfBy("function"))[fn], false),
			this.word(this.figures(each => each.totalBy("function"))[fn]),
		].map(([share, amount]) => `${amount} (${share})`);
		/** @type {Map<Measure, ReturnType<Measure["neighbours"]>>} */
		const found = new Map(
			(profile.isDiff ? [scope.weight(), scope.oldWeight()] : [scope.weight()]).map(each => [
				each,
				each.neighbours(fn),
			]),
		);
		const neighbours = (/** @type {"callers" | "callees"} */ which) =>
			!profile.knowsCallers(scope.time)
				? []
				: [
						heading(which),
						this.listFunctions(
							which,
							this.figures(each => found.get(each)?.[which] ?? new Float64Array()),
							MOST_NEIGHBOURS,
						),
					];
		const close = link(() => this.open(0), "\u00d7");
		close.title = close.ariaLabel = "Close";
		return [
			element("h3", {}, span("", stacks.name(fn)), close),
			element(
				"p",
				{ className: "dim", title: stacks.file(fn) },
				[...new Set([stacks.module(fn), baseName(stacks.file(fn))])].filter(Boolean).join(" \u00b7 "),
			),
			element(
				"p",
				{ className: "cost" },
				profile.knowsCallers(scope.time) ? `${self} itself, ${total} with callees` : `${self} itself`,
			),
			this.remarkOnShares(),
			...(profile.isDiff ? [] : [heading("Lines"), this.listLines(fn)]),
			...neighbours("callers"),
			...neighbours("callees"),
		];
	}

	remarkOnShares() {
		return this.app.profile.isDiff && remark("Percentages are of the old run's total.");
	}

	update() {
		const { scope, state, profile } = this.app;
		const fn = state.fn < this.stacks.functionCount ? state.fn : 0;
		this.memo.get([scope, fn], () => {
			refill(
				byId("function"),
				fn
					? this.describe(fn)
					: [
							element("h3", {}, profile.isDiff ? "Largest changes" : "Costliest functions"),
							remark(`By their own ${profile.timeName(scope.time)}, without what they call`),
							this.remarkOnShares(),
							this.listFunctions(
								"costliest",
								this.figures(each => each.selfBy("function")),
								MOST_ENTRIES,
								false,
							),
						],
			);
			byId("function").scrollTop = 0;
		});
	}
}
