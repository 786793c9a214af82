// A stage is a canvas that scrolls. The canvas covers only the visible part, since browsers limit its size.
"use strict";

const isDark = () => document.documentElement.classList.contains("dark");

// Hashes a text to a number from 0 to 1, so that a name always gets the same shade.
function scatter(text) {
	let hash = 2166136261;
	for (let i = 0; i < text.length; i++)
		hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
	return (Math.imul(hash ^ hash >>> 15, 2246822507) >>> 0) / 2 ** 32;
}

// Gives the colour for a hue in the current theme. Greens get less saturation, or they would glare.
const tone = (hue, shade = 0.5) => isDark() ? `hsl(${hue} 42% ${29 + 8 * shade}%)` :
	`hsl(${hue} ${hue > 60 && hue < 190 ? 48 : 80}% ${70 + 10 * shade}%)`;

class Stage {
	constructor(section, paint) {
		this.scroller = section.querySelector(".stage");
		this.canvas = section.querySelector("canvas");
		this.context = this.canvas.getContext("2d");
		this.paint = paint;
		this.scroller.addEventListener("scroll", () => this.draw());
		this.scroller.addEventListener("blur", () => this.tip());
		this.canvas.addEventListener("pointerleave", () => this.tip());
		addEventListener("scroll", () => this.tip());
		addEventListener("themechange", () => this.draw());
		new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.scroller);
	}

	get width() { return this.scroller.clientWidth; }
	get height() { return this.scroller.clientHeight; }
	get top() { return this.scroller.scrollTop; }

	setHeight(pixels) {
		this.canvas.parentNode.style.height = pixels + "px";
	}

	reveal(y, height) {
		this.scroller.scrollTop = clamp(this.top, y + height - this.height, y);
	}

	colour(name) {
		return this.colours[name] ??= getComputedStyle(this.canvas).getPropertyValue("--" + name);
	}

	draw() {
		const { canvas, context, width, height } = this;
		canvas.width = Math.round(width * devicePixelRatio);
		canvas.height = Math.round(height * devicePixelRatio);
		canvas.style.width = width + "px";
		canvas.style.height = height + "px";
		context.scale(devicePixelRatio, devicePixelRatio);
		context.translate(0, -this.top);
		context.font = "11.5px system-ui, sans-serif";
		context.textBaseline = "middle";
		this.colours = {};
		this.paint();
	}

	box(x, y, width, height, colour) {
		const context = this.context;
		context.fillStyle = colour;
		if (width < 6) {
			context.fillRect(x, y, width, height);
			return;
		}
		context.beginPath();
		context.roundRect(x, y, width, height, 2);
		context.fill();
	}

	outline(x, y, width, height) {
		this.context.strokeStyle = this.colour("ink");
		this.context.lineWidth = 1.5;
		this.context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 1.5, 1), height - 1.5);
	}

	// Draws a text, cut to fit `width`. `y` is the middle of its height.
	label(text, x, y, width, colour = "ink") {
		if (width < 20)
			return;
		const context = this.context;
		let shown = text.slice(0, width / 2), length = shown.length;
		for (let needed; length > 0 && (needed = context.measureText(shown).width) > width;) {
			length = Math.min(length - 1, Math.floor(length * width / needed));
			shown = text.slice(0, length) + "\u2026";
		}
		context.fillStyle = this.colour(colour);
		if (length > 1 || shown === text)
			context.fillText(shown, x, y + 0.5);
	}

	place(event) {
		const frame = this.canvas.getBoundingClientRect();
		return { x: event.clientX - frame.left, y: event.clientY - frame.top + this.top };
	}

	// Shows the lines as a tooltip near `at`. With no lines, it hides the tooltip.
	tip(lines, at) {
		const tooltip = byId("tooltip"), frame = this.canvas.getBoundingClientRect();
		tooltip.hidden = !lines;
		if (!lines)
			return;
		tooltip.replaceChildren(...lines.filter(Boolean).map(line => element("div", {}, line)));
		tooltip.style.left = 0;
		const x = frame.left + at.x + 12, y = frame.top + at.y - this.top, height = tooltip.offsetHeight;
		tooltip.style.left = clamp(x, 4, document.body.clientWidth - tooltip.offsetWidth - 4) + "px";
		tooltip.style.top = (y + height + 22 < innerHeight ? y + 18 : y - height - 12) + "px";
	}

	onKeys(actions) {
		this.scroller.addEventListener("keydown", event => {
			if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
				return;
			event.preventDefault();
			actions[event.key]();
		});
	}
}
