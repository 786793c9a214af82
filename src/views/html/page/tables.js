// The views of `perfloom report`, as tables that sort and filter.
// A cell is a string, or for a number [words, value, quality].
"use strict";

const ROWS_AT_ONCE = 100;

const wordsOf = cell => typeof cell === "string" ? cell : cell[0];
const collator = new Intl.Collator("en", { numeric: true });

// An unknown value sorts last in both directions.
function compareCells(a, b, direction) {
	if (typeof a === "string")
		return direction * collator.compare(a.trimStart(), b.trimStart());
	return a[1] === null || b[1] === null ? (a[1] === null) - (b[1] === null) : direction * (a[1] - b[1]);
}

class Tables {
	constructor(tables) {
		this.tabs = new Map(tables.map(table =>
			[table, element("button", { onclick: () => this.open(table) }, table.view)]));
		byId("table-tabs").append(...this.tabs.values());
		byId("table-search").oninput = () => this.render();
		const filled = view => tables.find(table => table.view === view && table.rows.length);
		this.open(["function", "kernel", "region", "process"].map(filled).find(Boolean) ?? tables[0]);
	}

	open(table) {
		this.table = table;
		this.order = null;
		this.limit = ROWS_AT_ONCE;
		this.tabs.forEach((tab, its) => tab.setAttribute("aria-pressed", its === table));
		this.render();
		byId("table").scrollTop = 0;
	}

	// The third click gives back the view's own order, which for regions is their tree.
	sortBy(index) {
		const first = this.table.columns[index].isText ? 1 : -1;
		this.order = this.order?.index !== index ? { index, direction: first } :
			this.order.direction === first ? { index, direction: -first } : null;
		this.render();
		byId("table").querySelector(`th[data-index="${index}"] button`).focus();
	}

	heading({ name, heading, isText }, index) {
		const cell = element("th", { className: isText ? "text" : "", scope: "col" });
		cell.dataset.index = index;
		if (heading)
			cell.append(element("button", { title: `Sort by ${printable(name)}`, onclick: () => this.sortBy(index) }, printable(heading)));
		if (this.order?.index === index)
			cell.setAttribute("aria-sort", this.order.direction > 0 ? "ascending" : "descending");
		return cell;
	}

	cell(content, largest) {
		if (typeof content === "string") {
			const text = printable(this.order ? content.trimStart() : content);
			return element("td", { className: "text", title: text.length > 40 ? text : "" }, text);
		}
		const [words, value, quality] = content, cell = element("td", {}, words);
		if (quality) {
			cell.className = "rated " + quality;
			cell.title = `${quality}: ${QUALITIES[quality]}`;
			cell.style.setProperty("--share", largest > 0 ? Math.max(value, 0) / largest : 0);
		}
		return cell;
	}

	render() {
		const { view, columns, rows, omitted, missing, howToGet = "" } = this.table, { order } = this;
		const wanted = byId("table-search").value.toLowerCase();
		byId("table-status").textContent = "";
		if (!rows.length)
			return byId("table").replaceChildren(advice(missing ? missing[0].toUpperCase() + printable(missing.slice(1)) + "." :
				`No ${view} to show. ${howToGet}`));

		const shown = [...columns.keys()].filter(i => columns[i].shown);
		const largest = columns.map((column, i) => column.isText ? 0 : Math.max(...rows.map(row => row[i][1])));
		const chosen = rows.filter(row => !wanted || shown.some(i => printable(wordsOf(row[i])).toLowerCase().includes(wanted)));
		if (order)
			chosen.sort((a, b) => compareCells(a[order.index], b[order.index], order.direction));
		byId("table").replaceChildren(element("table", {},
			element("thead", {}, element("tr", {}, ...shown.map(i => this.heading(columns[i], i)))),
			element("tbody", {}, ...chosen.slice(0, this.limit).map(row =>
				element("tr", {}, ...shown.map(i => this.cell(row[i], largest[i])))))));
		if (chosen.length > this.limit)
			byId("table").append(element("button", { onclick: () => this.showAll() }, `Show all ${humanCount(chosen.length)}`));
		byId("table-status").textContent = (wanted ? humanCount(chosen.length) + " of " : "") + counted(rows.length, "row") +
			(omitted ? `; ${humanCount(omitted)} more are left out, which perfloom report --by ${view} shows` : "");
	}

	showAll() {
		this.limit = Infinity;
		this.render();
	}
}
