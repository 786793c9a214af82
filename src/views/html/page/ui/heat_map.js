// The heat map: a column for each rank, and a row for each activity or region.
import { byId, element, offerChoices, onKeys, refill, showRemarks } from "../base/dom.js";
import { Memo } from "../base/lists.js";
import { clamp, counted, humanTime, MARKS, percent, signed } from "../base/words.js";
import { rankMap } from "../data/rank_map.js";
import { colour, colourOfChange } from "./colours.js";
import { roundStep, Stage } from "./stage.js";

/**
 * @import { RankRow } from "../data/rank_map.js"
 * @import { App } from "../main.js"
 * @import { Point } from "./stage.js"
 */

const ROW_HEIGHT = 18;
const AXIS_HEIGHT = 18;
const MEDIAN_WIDTH = 64;
/** A cell is never narrower, so that one rank among thousands can be seen and clicked. */
const NARROWEST_CELL = 3;

/**
 * Gives the kinds of rows that a profile has for a heat map.
 * @param {App["profile"]} profile
 */
export const heatChoices = profile =>
	!profile.labels.hasRanks
		? []
		: [
				...(profile.activityTime ? ["activity"] : []),
				...(profile.table("region", "rank").isWhole ? ["region"] : []),
			];

export class HeatMap {
	/** @param {App} app */
	constructor(app) {
		this.app = app;
		this.ranks = app.profile.labels.ranks;
		this.choices = heatChoices(app.profile);
		this.stage = new Stage(byId("ranks"), () => this.paint());
		/** @type {Memo<ReturnType<typeof rankMap>>} */
		this.memo = new Memo();
		this.cursor = { row: 0, place: 0 };
		this.showChoice = offerChoices(
			byId("heat-by"),
			this.choices.map(value => ({ value, label: "by " + value })),
			heat => app.change({ heat, at: "ranks" }),
		);

		const { stage, cursor } = this;
		const moveBy = (/** @type {number} */ rows, /** @type {number} */ places) => () =>
			this.moveCursor(cursor.row + rows, cursor.place + places);
		stage.canvas.onpointermove = event => {
			const at = stage.place(event);
			const cell = this.cellAt(at);
			stage.canvas.style.cursor = cell ? "pointer" : "";
			stage.tip(cell && this.describe(cell.row, cell.place), at);
		};
		stage.canvas.onclick = event => this.choose(this.cellAt(stage.place(event))?.place);
		onKeys(stage.scroller, {
			ArrowUp: moveBy(-1, 0),
			ArrowDown: moveBy(1, 0),
			ArrowLeft: moveBy(0, -1),
			ArrowRight: moveBy(0, 1),
			PageUp: moveBy(0, -32),
			PageDown: moveBy(0, 32),
			Home: moveBy(0, -Infinity),
			End: moveBy(0, Infinity),
			Enter: () => this.choose(cursor.place),
		});
	}

	get by() {
		return this.choices.includes(this.app.state.heat) ? this.app.state.heat : this.choices[0];
	}

	get map() {
		const { scope } = this.app;
		return this.memo.get([this.by, scope.from, scope.to, scope.region], () => rankMap(scope, this.by));
	}

	get gutter() {
		return this.stage.gutter;
	}

	/** How many ranks share a cell. */
	get share() {
		return Math.ceil((this.ranks.length * NARROWEST_CELL) / Math.max(this.stage.width - this.gutter, 1));
	}

	get cellWidth() {
		return (this.stage.width - this.gutter) / Math.ceil(this.ranks.length / this.share);
	}

	/** @param {number} place */
	xOf(place) {
		return this.gutter + Math.floor(place / this.share) * this.cellWidth;
	}

	/**
	 * Of the ranks in a cell, it shows the one that is furthest from the median.
	 * @param {RankRow} row
	 * @param {number} first
	 * @param {number} share
	 */
	oddestFrom({ times, median }, first, share) {
		let oddest = first;
		for (let place = first + 1; place < Math.min(first + share, times.length); place++)
			if (Math.abs(times[place] - median) > Math.abs(times[oddest] - median)) oddest = place;
		return oddest;
	}

	/** @param {Point} point */
	cellAt({ x, y }) {
		const row = this.map.rows[Math.floor((y - AXIS_HEIGHT) / ROW_HEIGHT)];
		const first = Math.floor((x - this.gutter) / this.cellWidth) * this.share;
		return row && first >= 0 && first < this.ranks.length
			? { row, place: this.oddestFrom(row, first, this.share) }
			: null;
	}

	/**
	 * A second time lets the rank go.
	 * @param {number | undefined} place
	 */
	choose(place) {
		const { scope, state } = this.app;
		if (place !== undefined)
			this.app.change({
				...scope.spelledOut(),
				rank: state.rank === this.ranks[place] && !scope.process ? -1 : this.ranks[place],
				process: 0,
				thread: 0,
				at: "ranks",
			});
	}

	/**
	 * @param {number} row
	 * @param {number} place
	 */
	moveCursor(row, place) {
		const { cursor } = this;
		const { rows } = this.map;
		cursor.row = clamp(row, 0, rows.length - 1);
		cursor.place = clamp(place, 0, this.ranks.length - 1);
		byId("ranks-status").textContent = rows.length
			? this.describe(rows[cursor.row], cursor.place).join(" \u00b7 ")
			: "";
		this.stage.draw();
	}

	/** @param {number} ns */
	word(ns) {
		return (
			MARKS[this.app.profile.qualityOfSums(this.by === "region" ? "measured" : "estimated")] +
			humanTime(Math.round(ns))
		);
	}

	/**
	 * @param {RankRow} row
	 * @param {number} place
	 */
	describe({ name, times, median }, place) {
		return [
			`rank ${this.ranks[place]}: ${name}`,
			this.word(times[place]),
			`the median rank has ${this.word(median)}` +
				(median ? `; this is ${signed(times[place] - median, size => percent(size, median))}` : ""),
		];
	}

	update() {
		const { scope, profile } = this.app;
		const { rows, odd, omitted } = this.map;
		this.showChoice(this.by);
		refill(
			byId("odd-ranks"),
			odd.length
				? [
						"Stands out:",
						...odd.map(({ row, place, excess }) =>
							element(
								"button",
								{ onclick: () => this.choose(place), title: this.describe(row, place).join("\n") },
								`rank ${this.ranks[place]}: ${row.name.slice(-40)} ${signed(Math.round(excess), humanTime)}`,
							),
						),
					]
				: ["No rank stands out"],
		);
		byId("ranks-status").textContent =
			counted(this.ranks.length, "rank") +
			(this.by === "region"
				? ", by wall time"
				: `, by the ${profile.timeName(profile.activityTime ?? "wall")} of the threads that are not idle`);
		showRemarks("ranks", [
			omitted && `Left out, as the ranks differ least there: ${counted(omitted, "region")}.`,
			scope.hasRange && this.by === "region" && !profile.spans.length && "These are totals of the whole run.",
		]);
		this.stage.setHeight(AXIS_HEIGHT + rows.length * ROW_HEIGHT + 1);
		this.stage.draw();
	}

	paintAxis() {
		const { stage, ranks, gutter, cellWidth, share } = this;
		const odd = this.map.odd.map(({ place }) => place);
		const step = roundStep((70 * share) / cellWidth);
		const marked = [...odd, ...ranks.keys()].filter((place, i) => i < odd.length || place % step === 0);
		/** @type {number[]} */
		const taken = [];
		stage.label("median", gutter - MEDIAN_WIDTH, AXIS_HEIGHT / 2, MEDIAN_WIDTH, "dim");
		for (const place of marked) {
			const x = Math.min(this.xOf(place), stage.width - 56);
			const name = odd.includes(place) ? "bad" : "dim";
			if (taken.some(other => Math.abs(other - x) < 62)) continue;
			taken.push(x);
			stage.box(Math.round(this.xOf(place)), 3, 1, AXIS_HEIGHT - 3, colour(name === "bad" ? name : "line"));
			stage.label(`rank ${ranks[place]}`, x + 4, AXIS_HEIGHT / 2, 70, name);
		}
	}

	paint() {
		const { stage, gutter, cellWidth, share, cursor } = this;
		const { rows, scale } = this.map;
		const gap = cellWidth > 8 ? 1 : 0;
		this.paintAxis();
		rows.forEach((row, index) => {
			const y = AXIS_HEIGHT + index * ROW_HEIGHT;
			const middle = y + ROW_HEIGHT / 2;
			stage.label(
				row.name.length > 26 ? "\u2026" + row.name.slice(-25) : row.name,
				2,
				middle,
				gutter - MEDIAN_WIDTH - 6,
			);
			stage.label(this.word(row.median), gutter - MEDIAN_WIDTH, middle, MEDIAN_WIDTH - 2, "dim");
			for (let first = 0, at = gutter; first < row.times.length; first += share, at += cellWidth) {
				const ns = row.times[this.oddestFrom(row, first, share)];
				const x = Math.round(at);
				stage.box(
					x,
					y,
					Math.round(at + cellWidth) - x - gap,
					ROW_HEIGHT - 1,
					colourOfChange((ns - row.median) / scale),
				);
				if (cellWidth > 62) stage.label(this.word(ns), x + 5, middle - 0.5, cellWidth - 6);
			}
		});
		const chosen = this.ranks.indexOf(this.app.scope.rank);
		if (chosen >= 0)
			stage.outline(this.xOf(chosen) - 2, AXIS_HEIGHT - 1, cellWidth + 3, rows.length * ROW_HEIGHT + 1, "accent");
		if (stage.hasKeys)
			stage.outline(
				this.xOf(cursor.place) - 1,
				AXIS_HEIGHT + cursor.row * ROW_HEIGHT,
				cellWidth + 1,
				ROW_HEIGHT - 1,
			);
	}
}
