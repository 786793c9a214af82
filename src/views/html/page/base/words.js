// Numbers and names as people read them. They are worded as `perfloom report` words them.

/** @typedef {"exact" | "measured" | "scaled" | "estimated" | "partial"} Quality */

/** In the order of their numbers in a column. @type {Quality[]} */
export const QUALITIES = ["exact", "measured", "scaled", "estimated", "partial"];

export const MARKS = { exact: "", measured: "", scaled: "*", estimated: "~", partial: ">" };

export const MEANINGS = {
	exact: "Counted by instrumentation",
	measured: "Counted by the kernel or the hardware, all the time",
	scaled: "Counted part of the time, since it shared a counter, and scaled up",
	estimated: "Worked out from another quantity",
	partial: "Some of the work was not seen, so it is at least this",
	unknown: "It could not be measured",
};

/** @type {Record<string, string>} */
const SHORT_ESCAPES = { "\n": "\\n", "\t": "\\t", "\r": "\\r" };

/**
 * Escapes characters that are invisible, or would turn the direction of the text after them.
 * The two joiners stay, since scripts and emoji need them.
 * @param {string} text
 */
export function printable(text) {
	return text.replace(
		/(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
		c => SHORT_ESCAPES[c] ?? "\\u" + Number(c.codePointAt(0)).toString(16).padStart(4, "0"),
	);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number} count */
export const humanCount = count => String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");

/**
 * @param {number} count
 * @param {string} one
 */
export const counted = (count, one, many = one + "s") => `${humanCount(count)} ${count === 1 ? one : many}`;

/**
 * @param {number} part
 * @param {number} whole
 */
export const percent = (part, whole) => (whole ? (100 * part) / whole : 0).toFixed(1) + "%";

/** @param {string} text */
export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

/** @param {string} path */
export const baseName = path => path.slice(path.lastIndexOf("/") + 1);

const UNITS = ["ns", "us", "ms", "s"];

/**
 * What the last of a time's three digits is worth.
 * @param {number} ns
 */
export function timeStep(ns) {
	let step = 1;
	while (ns + Math.floor(step / 2) >= 1000 * step && step < 1e9) step *= 10;
	return step;
}

/**
 * Words a time with three digits.
 * @param {number} ns
 */
export function humanTime(ns) {
	const step = timeStep(ns);
	const dropped = Math.round(Math.log10(step));
	const unit = Math.floor((dropped + 2) / 3);
	const decimals = 3 * unit - dropped;
	return `${(Math.round(ns / step) / 10 ** decimals).toFixed(decimals)} ${UNITS[unit]}`;
}

/**
 * Words a moment with enough digits to tell it from one that is `step` later.
 * @param {number} ns
 * @param {number} step
 */
export function humanMoment(ns, step) {
	const unit = clamp(Math.floor(Math.log10(ns) / 3), 0, 3);
	const size = 1000 ** unit;
	const decimals = clamp(Math.ceil(Math.log10(size / step) - 1e-9), 0, 3 * unit);
	return ns ? `${(ns / size).toFixed(decimals)} ${UNITS[unit]}` : "0";
}

/**
 * Words a moment in seconds with all its digits, as --from and --to take it.
 * @param {number} ns
 */
export const exactSeconds = ns => (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");

/** @type {Record<string, number>} */
const UNIT_NS = { ns: 1, us: 1e3, "\u00b5s": 1e3, ms: 1e6, s: 1e9, sec: 1e9, m: 6e10, min: 6e10, h: 36e11, "": 1e9 };

/**
 * Reads seconds, or a sum such as "1h30m". Gives NaN for anything else.
 * @param {string} text
 */
export function parseTime(text) {
	const typed = text.trim().toLowerCase();
	const terms = [...typed.matchAll(/(\d+\.?\d*|\.\d+)\s*(ns|[u\u00b5]s|ms|sec|s|min|m|h|$)\s*/gy)];
	if (!typed || terms.map(term => term[0]).join("") !== typed || (terms.length > 1 && !terms.at(-1)?.[2])) return NaN;
	return Math.round(terms.reduce((sum, [, number, unit]) => sum + Number(number) * UNIT_NS[unit], 0));
}

/**
 * @param {number} change
 * @param {(size: number) => string} word
 */
export const signed = (change, word) => (change < 0 ? "-" : change > 0 ? "+" : "") + word(Math.abs(change));

/**
 * Splits what was typed into a filter. Letter case and stray blanks do not matter.
 * @param {string} typed
 */
export const wordsOf = typed => typed.toLowerCase().split(/\s+/).filter(Boolean);

/**
 * @param {string} text
 * @param {string[]} words
 */
export function hasAll(text, words) {
	const lower = text.toLowerCase();
	return words.every(word => lower.includes(word));
}

/**
 * Gives a function's name in ever shorter forms: whole, without parameters and template arguments, and then without
 * its outer namespaces.
 * @param {string} name
 */
export function shorterNames(name) {
	if (!name.includes("::") || name.includes("operator")) return [name];
	let bare = "";
	let depth = 0;
	for (const character of name.replaceAll("(anonymous namespace)::", "")) {
		depth += Number("<(".includes(character));
		bare += depth ? "" : character;
		depth -= Number(depth > 0 && ">)".includes(character));
	}
	const parts = bare
		.replace(/^[^:]* /, "")
		.split("::")
		.filter(Boolean);
	return [name, ...[0, -2, -1].map(first => parts.slice(first).join("::")).filter(Boolean)];
}
