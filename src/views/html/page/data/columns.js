// The columns of a table, be they stored in the page or worked out from a selection.
import { lazy } from "../base/lists.js";
import { humanCount, humanTime, MARKS, printable, QUALITIES } from "../base/words.js";
import { NO_NAME } from "./labels.js";

/**
 * @import { Quality } from "../base/words.js"
 * @import { Kind, Packed, StoredColumn, StoredTable } from "./format.js"
 */

/** @type {Record<string, (value: number) => string>} */
const WORDINGS = {
	id: String,
	count: humanCount,
	time: humanTime,
	ratio: value => (value / 1e6).toFixed(2),
	percent: value => (value / 1e4).toFixed(1) + "%",
};

const NAMING_COLUMNS = new Set(["name", "command", "kernel", "function"]);

export class Column {
	/**
	 * @param {string} name As `report` has it in CSV.
	 * @param {string} heading
	 * @param {Kind} kind
	 * @param {() => ArrayLike<number>} cells Numbers, or what `word` makes a text of.
	 * @param {Quality | null} quality
	 */
	constructor(name, heading, kind, cells, quality = null) {
		this.name = name;
		this.heading = heading;
		this.kind = kind;
		this.cells = lazy(cells);
		/** What the rows are sorted by, unless this is a column of text. */
		this.values = this.cells;
		this.word = WORDINGS[kind];
		/** @type {(row: number) => Quality | null} */
		this.quality = () => quality;
	}

	/** @param {(cell: number) => string} word */
	wordedBy(word) {
		this.word = word;
		return this;
	}

	get isText() {
		return this.kind === "text";
	}

	/** @param {number} row */
	words(row) {
		const cell = this.cells()[row];
		if (this.isText || this.kind === "worded") return this.word(cell);
		if (Number.isNaN(cell)) return "-";
		const isPlain = this.word === WORDINGS[this.kind] && this.kind !== "percent" && !Number.isInteger(cell);
		return (
			MARKS[this.quality(row) ?? "measured"] + (isPlain ? String(Number(cell.toPrecision(6))) : this.word(cell))
		);
	}
}

/**
 * @param {string} name
 * @param {ArrayLike<number>} cells
 * @param {(cell: number) => string} word
 */
export const textColumn = (name, cells, word) => new Column(name, name, "text", () => cells).wordedBy(word);

/**
 * A column of shares, in millionths.
 * @param {string} name
 * @param {string} heading
 * @param {Float64Array} parts
 * @param {number} whole
 */
export function shareColumn(name, heading, parts, whole) {
	const shares = new Float64Array(parts.length);
	for (let i = 0; i < parts.length; i++) shares[i] = whole ? Math.floor((1e6 * parts[i]) / whole) : NaN;
	return new Column(name, heading, "percent", () => shares, "measured");
}

/**
 * @param {StoredColumn} stored
 * @param {Packed} packed
 * @param {string[]} texts
 */
function storedColumn({ name, heading, kind, cells, values, quality, qualities }, packed, texts) {
	const column = new Column(name, printable(heading), kind, () => packed.column(cells), quality);
	if (kind === "text" || kind === "worded")
		column.word = cell => texts[cell] || (cell && NAMING_COLUMNS.has(name) ? NO_NAME : "");
	if (values) column.values = lazy(() => packed.column(values));
	if (qualities) {
		const each = lazy(() => packed.column(qualities));
		column.quality = row => QUALITIES[each()[row]];
	}
	return column;
}

/** One view of `report`, as the page holds it. A column is unpacked when it is first used. */
export class Stored {
	/**
	 * @param {StoredTable} table
	 * @param {Packed} packed
	 * @param {string[]} texts
	 */
	constructor(table, packed, texts) {
		this.about = table;
		this.count = table.columns[0]?.cells[1] ?? 0;
		/** It has rows, and none has been left out. */
		this.isWhole = this.count > 0 && !table.thinned;
		this.columns = table.columns.map(column => storedColumn(column, packed, texts));
		this.columns.forEach((column, i) => {
			if (table.columns[i].sortsByNext && table.columns[i + 1].shown)
				column.values = lazy(() =>
					Float64Array.from(column.cells(), (cell, row) =>
						cell >= 0 ? cell : this.columns[i + 1].cells()[row],
					),
				);
		});
		this.shown = this.columns.filter((_, i) => table.columns[i].shown);
	}

	/** @param {string} name */
	column(name) {
		return this.columns.find(column => column.name === name);
	}

	/**
	 * A column that the table lacks is unknown in every row.
	 * @param {string} name
	 */
	cells(name) {
		return /** @type {Float64Array} */ (this.column(name)?.cells() ?? new Float64Array(this.count).fill(NaN));
	}
}
