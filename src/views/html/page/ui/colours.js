// The colours of what is drawn on a canvas. Those with a name come from page.css.
import { element, span } from "../base/dom.js";
import { entryOf } from "../base/lists.js";
import { clamp } from "../base/words.js";

/** @type {Map<string, string>} */
const named = new Map();

export const isDark = () => document.documentElement.classList.contains("dark");

/** @param {boolean} dark */
export function setTheme(dark) {
	if (dark !== isDark()) named.clear();
	document.documentElement.classList.toggle("dark", dark);
}

/** @param {string} name */
export const colour = name =>
	entryOf(named, name, () =>
		getComputedStyle(document.documentElement)
			.getPropertyValue("--" + name)
			.trim(),
	);

/**
 * The colour for a hue. Greens get less saturation, or they would glare.
 * @param {number} hue
 */
export const tone = (hue, shade = 0.5) =>
	isDark()
		? `hsl(${hue} 42% ${29 + 8 * shade}%)`
		: `hsl(${hue} ${hue > 60 && hue < 190 ? 48 : 80}% ${72 + 9 * shade}%)`;

/**
 * Scatters whole numbers evenly from 0 to 1, with neighbours far apart.
 * @param {number} id
 */
export const scatter = id => (id * 0.618034) % 1;

/**
 * Blue for -1, neutral for 0 and red for 1.
 * @param {number} change
 */
export function colourOfChange(change) {
	const [from, to] = [colour("faded"), colour(change < 0 ? "less" : "more")];
	const part = clamp(Math.abs(change), 0, 1);
	const mix = (/** @type {number} */ at) =>
		Math.round(parseInt(from.slice(at, at + 2), 16) * (1 - part) + parseInt(to.slice(at, at + 2), 16) * part);
	return `rgb(${mix(1)} ${mix(3)} ${mix(5)})`;
}

/**
 * An entry of a legend.
 * @param {string} name Of a colour.
 * @param {string} label
 */
export const swatch = (name, label) =>
	span("", Object.assign(element("i", {}), { style: `background: var(--${name})` }), label);

/**
 * It is a quiet one, so that regions are not taken for activities.
 * @param {number} name The number of its text.
 */
export const colourOfRegion = name => `hsl(${170 + 130 * scatter(name)} ${isDark() ? "28% 36%" : "45% 81%"})`;
