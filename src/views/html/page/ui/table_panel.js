// The tables, with their tabs, sorting and filter. Only the first rows of the true order are in the document.
import {
	advice,
	byId,
	element,
	inputById,
	offerChoices,
	onKeys,
	refill,
	showInField,
	showRemarks,
} from "../base/dom.js";
import { lowest, Memo, sumOf } from "../base/lists.js";
import { counted, humanCount, MEANINGS, percent, wordsOf } from "../base/words.js";
import { filterRows, firstRows } from "../data/rows.js";
import { listViews, tableOf } from "../data/tables.js";
import { FIRST_ROWS } from "../state.js";

/**
 * @import { Column } from "../data/columns.js"
 * @import { Table } from "../data/rows.js"
 * @import { App } from "../main.js"
 * @import { State } from "../state.js"
 */

const MOST_ROWS = 10000;

/**
 * Texts share the room that the numbers leave, so that a long name is cut and no figure is. A short one stays whole.
 * @param {HTMLElement[]} headings
 * @param {Column[]} columns
 * @param {number[]} rows
 */
function shareWidth(headings, columns, rows) {
	const lengths = columns.map(column =>
		column.isText ? Math.min(Math.max(1, ...rows.map(row => column.words(row).length)), 80) : 0,
	);
	headings.forEach((heading, i) => {
		if (!lengths[i]) return;
		heading.style.width = percent(0.8 * lengths[i], sumOf(lengths));
		heading.style.minWidth = `calc(${Math.min(lengths[i], 18)}ch + 24px)`;
	});
}

export class TablePanel {
	/** @param {App} app */
	constructor(app) {
		const views = listViews(app.profile);
		const filled = views.filter(({ hasRows }) => hasRows).map(({ view }) => view);
		this.app = app;
		this.views = views.map(({ view }) => view);
		this.usual = ["function", "kernel", "region", "process"].find(view => filled.includes(view)) ?? this.views[0];
		/** @type {Memo<Table>} */
		this.tableMemo = new Memo();
		/** @type {Memo<ArrayLike<number>>} */
		this.filterMemo = new Memo();
		/** @type {Memo<void>} */
		this.shownMemo = new Memo();
		this.pendingFrame = 0;
		this.showTab = offerChoices(
			byId("table-tabs"),
			this.views.map(view => ({ value: view, label: view })),
			table => this.change({ table, sort: "", filter: "" }),
		);
		[...byId("table-tabs").children].forEach((tab, i) => tab.classList.toggle("dim", !views[i].hasRows));
		byId("table-search").oninput = () => this.change({ filter: inputById("table-search").value }, "filter");
		onKeys(byId("table"), { ArrowDown: () => this.moveFocus(1), ArrowUp: () => this.moveFocus(-1) });
	}

	/** @param {Partial<State>} changes */
	change(changes, gesture = "") {
		this.app.change({ rows: FIRST_ROWS, ...changes, at: "tables" }, gesture);
	}

	/**
	 * Tab reaches one row, and the arrows the others.
	 * @param {number} step
	 */
	moveFocus(step) {
		const rows = [...byId("table").querySelectorAll("tbody tr")].filter(row => row instanceof HTMLElement);
		const from = rows.findIndex(row => row === document.activeElement);
		const next = rows[from + step];
		if (!next?.hasAttribute("tabindex")) {
			byId("table").scrollTop += 40 * step;
			return;
		}
		rows.forEach(row => row.setAttribute("tabindex", row === next ? "0" : "-1"));
		next.focus();
	}

	/**
	 * The third click gives back the view's own order, which for regions is their tree.
	 * @param {Column} column
	 * @param {string} key
	 */
	heading(column, key) {
		const { sort } = this.app.state;
		const [first, second] = column.isText ? [key, "-" + key] : ["-" + key, key];
		const cell = element("th", { className: column.isText ? "text" : "", scope: "col" });
		const onclick = () => this.change({ sort: sort === first ? second : sort === second ? "" : first });
		if (column.name)
			cell.append(element("button", { title: "Sort by " + column.name, onclick }, column.heading || "%"));
		if (column.name && [first, second].includes(sort)) cell.ariaSort = sort === key ? "ascending" : "descending";
		return cell;
	}

	/**
	 * @param {Column} column
	 * @param {number} row
	 * @param {number} largest Of the rows that are shown.
	 */
	cell(column, row, largest) {
		const words = column.words(row);
		const cell = element("td", {}, words);
		const quality = column.quality(row);
		if (column.isText) {
			cell.className = "text";
			cell.title = words.length > 18 ? words : "";
		} else if (quality && words !== "-") {
			cell.className = "rated " + quality;
			cell.title = `${quality}: ${MEANINGS[quality]}`;
			cell.style.setProperty(
				"--share",
				String(column.name === "start_ns" ? 0 : column.values()[row] / largest || 0),
			);
		} else if (column.name.endsWith("change")) {
			cell.className = column.values()[row] > 0 ? "rise" : "fall";
		}
		return cell;
	}

	/**
	 * @param {Table} table
	 * @param {Column[]} columns
	 * @param {number[]} rows
	 */
	body({ leadsTo }, columns, rows) {
		const largest = columns.map(column =>
			column.isText ? 0 : Math.max(...rows.map(row => column.values()[row] || 0)),
		);
		return element(
			"tbody",
			{},
			...rows.map((row, place) => {
				const line = element("tr", {}, ...columns.map((column, i) => this.cell(column, row, largest[i])));
				if (!leadsTo) return line;
				const follow = () => this.app.go(leadsTo(row) ?? {});
				// A drag over a name is for copying it.
				line.onclick = () => getSelection()?.isCollapsed && follow();
				line.tabIndex = place ? -1 : 0;
				onKeys(line, { Enter: follow });
				return line;
			}),
		);
	}

	/** @param {Table} table */
	show(table) {
		const { sort, filter, rows: wanted } = this.app.state;
		const isFiltered = wordsOf(filter).length > 0;
		const columns = ((sort || isFiltered) && table.flatColumns) || table.columns;
		const count = Math.min(wanted || 1, MOST_ROWS);
		const sorted = sort && columns.find(column => column.name === sort.replace(/^-/, ""));
		const found = this.filterMemo.get([table, filter], () =>
			filterRows(table.flatColumns ?? columns, table.rows, filter),
		);
		const rows = sorted
			? firstRows(sorted, sort.startsWith("-"), found, count)
			: table.order
				? lowest(found, table.order, count)
				: Array.prototype.slice.call(found, 0, count);

		const headings = columns.map(column => this.heading(column, column.name));
		shareWidth(headings, columns, rows);

		const more = Math.min(found.length, 5 * count, MOST_ROWS);
		const { scrollTop, offsetHeight } = byId("table");
		// If the page got shorter, it would scroll, and take the tabs and the filter from under the pointer.
		if (scrollY) byId("table").style.setProperty("--held-height", offsetHeight + "px");
		refill(
			byId("table"),
			!table.rows.length
				? [advice(table.advice ?? "The selection has no such rows.")]
				: [
						element(
							"table",
							{},
							element("thead", {}, element("tr", {}, ...headings)),
							this.body(table, columns, rows),
						),
						!found.length && advice("No row has all these words."),
						more > rows.length &&
							element(
								"button",
								{ onclick: () => this.change({ rows: more }) },
								`Show ${humanCount(more)} rows`,
							),
					],
		);
		if (scrollTop) byId("table").scrollTop = count > FIRST_ROWS ? scrollTop : 0;
		byId("table-status").textContent =
			(isFiltered ? humanCount(found.length) + " of " : "") +
			counted(table.rows.length, "row") +
			(rows.length < found.length ? `; the first ${humanCount(rows.length)} are shown` : "");
		showRemarks("tables", table.remarks ?? []);
	}

	/** Rows take long to lay out, so while they are below the window all else is painted first. */
	update() {
		cancelAnimationFrame(this.pendingFrame);
		if (
			this.shownMemo.kept &&
			this.app.state.at !== "tables" &&
			byId("tables").getBoundingClientRect().top > innerHeight
		)
			this.pendingFrame = requestAnimationFrame(
				() => (this.pendingFrame = requestAnimationFrame(() => this.updateNow())),
			);
		else this.updateNow();
	}

	updateNow() {
		const { scope, state } = this.app;
		const view = this.views.includes(state.table) ? state.table : this.usual;
		const table = this.tableMemo.get([scope, view], () => tableOf(scope, view));
		this.showTab(view);
		showInField("table-search", state.filter);
		this.shownMemo.get([table, state.sort, state.filter, state.rows], () => this.show(table));
	}
}
