// A table as the page shows it, and the filtering and sorting of its rows.
import { lowest, where } from "../base/lists.js";
import { MARKS, timeStep, wordsOf } from "../base/words.js";

/**
 * @import { State } from "../state.js"
 * @import { Column } from "./columns.js"
 *
 * @typedef {object} Table
 * @property {Column[]} columns
 * @property {ArrayLike<number>} rows Those in the selection, as indices into the columns.
 * @property {(row: number) => number} [order] The key of its own order, if that is not the order of `rows`.
 * @property {Column[]} [flatColumns] For a tree: the columns to show once a filter or a sort has taken it apart.
 * @property {(row: number) => Partial<State> | null} [leadsTo] The step that a click on a row takes.
 * @property {(string | false | undefined)[]} [remarks]
 * @property {string} [advice] What to say if there are no rows in the whole run.
 */

const collator = new Intl.Collator("en", { numeric: true });

/** Only such a word can be a part of a number as it is shown, so no number is worded for any other. */
const NUMERIC = /^[-+~*>]?[\d.,]*(%|[num]?s)?$/;

/**
 * Gives a test of whether a row has a word in a column.
 * @param {Column} column
 * @param {string} word
 */
function finder(column, word) {
	const isText = column.isText || column.kind === "worded";
	if (!isText && !NUMERIC.test(word)) return null;
	// A number is found with or without its commas, and with or without a blank before its unit.
	const bare = (/** @type {string} */ text) => text.replace(/[, ]/g, "");
	const cells = column.cells();
	const digits = bare(word);
	const has = (/** @type {number} */ row) => {
		const words = column.words(row).toLowerCase();
		return column.isText ? words.includes(word) : digits !== "" && bare(words).includes(digits);
	};
	// Wording a million cells would take a second, so those that read alike share an answer.
	const isRounded = column.kind === "time";
	const hasMark = !isText && /^[~*>]/.test(word);
	/** @type {Map<number, boolean>} */
	const answers = new Map();
	return (/** @type {number} */ row) => {
		if (hasMark && MARKS[column.quality(row) ?? "measured"] !== word[0]) return false;
		const step = isRounded && Number.isInteger(cells[row]) ? timeStep(cells[row]) : 0;
		const key = step ? Math.round(cells[row] / step) * step : cells[row];
		let answer = answers.get(key);
		if (answer === undefined) answers.set(key, (answer = has(row)));
		return answer;
	};
}

/**
 * Keeps the rows that have each word in some column.
 * @param {Column[]} columns
 * @param {ArrayLike<number>} rows
 * @param {string} typed
 */
export function filterRows(columns, rows, typed) {
	// The slow columns come last, and the words that only texts can have first.
	const cheapestFirst = [...columns].sort((a, b) => Number(a.kind === "time") - Number(b.kind === "time"));
	const words = wordsOf(typed).sort((a, b) => Number(NUMERIC.test(a)) - Number(NUMERIC.test(b)));
	return words.reduce((left, word) => {
		const tests = cheapestFirst.flatMap(column => finder(column, word) ?? []);
		return where(left, row => {
			for (const test of tests) if (test(row)) return true;
			return false;
		});
	}, rows);
}

/**
 * Gives each row's place in the order of a column.
 * @param {Column} column
 * @param {ArrayLike<number>} rows
 */
function keyOf(column, rows) {
	const values = column.values();
	if (!column.isText) return (/** @type {number} */ row) => values[row];
	/** @type {Map<number, string>} */
	const texts = new Map();
	for (let i = 0; i < rows.length; i++)
		if (!texts.has(values[rows[i]])) texts.set(values[rows[i]], column.words(rows[i]));
	const sorted = [...texts].sort((a, b) => collator.compare(a[1], b[1]));
	const places = new Map(sorted.map(([cell, text], place) => [cell, text ? place : NaN]));
	return (/** @type {number} */ row) => places.get(values[row]) ?? NaN;
}

/**
 * Gives the first rows in the order of a column. What is unknown comes last in both directions.
 * @param {Column} column
 * @param {boolean} isFalling
 * @param {ArrayLike<number>} rows
 * @param {number} count
 */
export function firstRows(column, isFalling, rows, count) {
	const key = keyOf(column, rows);
	return lowest(rows, isFalling ? row => -key(row) : key, count);
}
