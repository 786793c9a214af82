// A stage is a canvas that scrolls. The canvas covers only the visible part, since browsers limit its size.
import { byId, div, fill } from "../base/dom.js";
import { clamp } from "../base/words.js";
import { colour } from "./colours.js";

/**
 * @typedef {{x: number, y: number}} Point It counts from the top of all that can be scrolled.
 * @typedef {(string | false | 0 | undefined)[]} Tip The lines of a tooltip, with its heading first.
 */

const LONGEST_TIP_LINE = 600;

/**
 * Gives the distance between the ticks of an axis: the least whole 1, 2 or 5 times a power of ten that is enough.
 * @param {number} least
 */
export function roundStep(least) {
	const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
	return power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
}

export class Stage {
	/**
	 * @param {HTMLElement} section
	 * @param {() => void} paint
	 */
	constructor(section, paint) {
		this.scroller = /** @type {HTMLElement} */ (section.querySelector(".stage"));
		this.canvas = /** @type {HTMLCanvasElement} */ (section.querySelector("canvas"));
		this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
		this.paint = paint;
		this.drawn = "";
		const drawIfMoved = () => this.drawn !== this.geometry && this.draw();
		this.scroller.addEventListener("scroll", drawIfMoved);
		for (const change of ["focus", "blur"])
			this.scroller.addEventListener(change, () => this.hasKeys !== this.drewCursor && this.draw());
		this.canvas.addEventListener("pointerleave", () => this.tip());
		addEventListener("scroll", () => this.tip());
		new ResizeObserver(() => requestAnimationFrame(drawIfMoved)).observe(this.scroller);
		this.drewCursor = false;
	}

	get width() {
		return this.scroller.clientWidth;
	}
	/** The width of the titles at its left. */
	get gutter() {
		return Math.round(Math.min(230, this.width / 4));
	}
	get height() {
		return this.scroller.clientHeight;
	}
	get top() {
		return this.scroller.scrollTop;
	}
	get geometry() {
		return [this.width, this.height, this.top, devicePixelRatio].join();
	}

	/** Whether it is worked from the keyboard, and so shows its cursor. */
	get hasKeys() {
		return this.scroller.matches(":focus-visible");
	}

	/** @param {number} pixels */
	setHeight(pixels) {
		/** @type {HTMLElement} */ (this.canvas.parentNode).style.height = pixels + "px";
	}

	/**
	 * Scrolls as little as it takes to show what lies between two heights.
	 * @param {number} top
	 * @param {number} bottom
	 */
	reveal(top, bottom) {
		this.scroller.scrollTop = Math.min(Math.max(this.top, bottom - this.height), top);
	}

	draw() {
		const { canvas, context, width, height } = this;
		if (!width) return;
		canvas.width = Math.round(width * devicePixelRatio);
		canvas.height = Math.round(height * devicePixelRatio);
		canvas.style.width = width + "px";
		canvas.style.height = height + "px";
		context.scale(devicePixelRatio, devicePixelRatio);
		context.translate(0, -this.top);
		context.font = "11.5px system-ui, sans-serif";
		context.textBaseline = "middle";
		this.drawn = this.geometry;
		this.drewCursor = this.hasKeys;
		this.paint();
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 * @param {number} width
	 * @param {number} height
	 * @param {string} style
	 */
	box(x, y, width, height, style, radius = 0) {
		const { context } = this;
		context.fillStyle = style;
		if (!radius || width < 12) {
			context.fillRect(x, y, width, height);
			return;
		}
		context.beginPath();
		context.roundRect(x, y, width, height, radius);
		context.fill();
	}

	/**
	 * @param {number} x
	 * @param {number} y
	 * @param {number} width
	 * @param {number} height
	 */
	outline(x, y, width, height, name = "ink") {
		this.context.strokeStyle = colour(name);
		this.context.lineWidth = 1.5;
		this.context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 1.5, 1), height - 1.5);
	}

	/**
	 * Draws a text, cut to fit `width`.
	 * @param {string} text
	 * @param {number} x
	 * @param {number} y Its middle.
	 * @param {number} width
	 */
	label(text, x, y, width, name = "ink") {
		if (width < 20) return;
		const { context } = this;
		let shown = text.slice(0, width / 2);
		let length = shown.length;
		for (let needed; length > 0 && (needed = context.measureText(shown).width) > width;) {
			length = Math.min(length - 1, Math.floor((length * width) / needed));
			shown = text.slice(0, length) + "\u2026";
		}
		context.fillStyle = colour(name);
		if (length > 1 || shown === text) context.fillText(shown, x, y + 0.5);
	}

	/**
	 * @param {MouseEvent} event
	 * @returns {Point}
	 */
	place(event) {
		const frame = this.canvas.getBoundingClientRect();
		return { x: event.clientX - frame.left, y: event.clientY - frame.top + this.top };
	}

	/**
	 * Shows a tooltip near a point. With no lines, it hides the tooltip.
	 * @param {Tip | null} [lines]
	 */
	tip(lines, at = { x: 0, y: 0 }) {
		const tooltip = byId("tooltip");
		tooltip.hidden = !lines;
		if (!lines) return;
		const cut = (/** @type {string} */ line) =>
			line.length > LONGEST_TIP_LINE
				? `${line.slice(0, LONGEST_TIP_LINE / 2)} \u2026 ${line.slice(-LONGEST_TIP_LINE / 2)}`
				: line;
		fill(
			tooltip,
			lines.map(line => (line ? div("", cut(line)) : null)),
		);
		tooltip.style.left = "0";
		const frame = this.canvas.getBoundingClientRect();
		const y = frame.top + at.y - this.top;
		const height = tooltip.offsetHeight;
		tooltip.style.left =
			clamp(frame.left + at.x + 12, 4, document.body.clientWidth - tooltip.offsetWidth - 4) + "px";
		tooltip.style.top = (y + height + 22 < innerHeight ? y + 18 : y - height - 12) + "px";
	}
}
