// Numbers and names as people read them. Names reach the page only as text nodes, never as markup.
"use strict";

const byId = id => document.getElementById(id);

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

// Escapes characters that are invisible, or would turn the direction of the text after them.
function printable(text) {
	const short = { "\n": "\\n", "\t": "\\t", "\r": "\\r" };
	return text.replace(/[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f]/g,
		c => short[c] ?? "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

const grouped = new Intl.NumberFormat("en-US");
const humanCount = count => grouped.format(count);
const counted = (count, one, many = one + "s") => `${humanCount(count)} ${count === 1 ? one : many}`;
const percent = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(1) + "%";
const taskTitle = (name, id, rank) => `${name} (${id}${rank === null ? "" : ", rank " + rank})`;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// Words a time with three digits, or with enough to tell apart two times that differ by `step`.
function humanTime(ns, step) {
	const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([n]) => ns >= n) ?? [1, "ns"];
	const digits = step ? Math.ceil(Math.log10(size / step) - 1e-9) : 2 - Math.floor(Math.log10(ns / size));
	return `${(ns / size).toFixed(size === 1 ? 0 : clamp(digits, 0, 9))} ${unit}`;
}

// Makes a paragraph of advice. Text in single quotes is a command, and is shown as code.
function advice(text) {
	const parts = text.split("'").map((part, i) => i % 2 ? element("code", {}, part) : part);
	return element("p", { className: "empty" }, ...parts);
}

function noteOmission(section, text) {
	section.append(element("p", { className: "omission" }, text));
}

function showInstead(section, text) {
	section.querySelectorAll(".controls, .stage, .foot").forEach(part => { part.hidden = true; });
	section.append(advice(text));
}
