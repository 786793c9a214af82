// The timeline: lanes along an axis that zooms and pans.
"use strict";

const LANE_HEIGHT = 19;
const AXIS_HEIGHT = 22;
const SHORTEST_VIEW_NS = 100;

class Timeline {
	constructor(section, data, run) {
		this.lanes = makeLanes(data, run.wall);
		this.length = this.lanes.reduce((end, lane) => Math.max(end, lane.bars.at(-1)?.end ?? 0), Math.max(run.wall, SHORTEST_VIEW_NS));
		this.hues = new Map(data.names.map((name, i) => [printable(name), (205 + 137.5 * i) % 360]));
		this.stage = new Stage(section, () => this.paint());
		this.stage.setHeight(AXIS_HEIGHT + this.lanes.length * LANE_HEIGHT);
		this.listen();
		this.show(run.from, (run.to < run.wall ? run.to : this.length) - run.from);
	}

	get left() { return Math.min(190, this.stage.width / 3); }
	get scale() { return (this.stage.width - this.left) / this.span; }

	timeAt(x) {
		return this.start + (x - this.left) / this.scale;
	}

	show(start, span) {
		this.span = clamp(span, SHORTEST_VIEW_NS, this.length);
		this.start = clamp(start, 0, this.length - this.span);
		byId("timeline-reset").disabled = this.span === this.length;
		byId("timeline-status").textContent = this.span === this.length ? `The whole run, ${humanTime(this.span)}` :
			`${humanTime(this.span)} from ${humanTime(this.start, this.span / 100)}`;
		this.stage.tip();
		this.stage.draw();
	}

	zoom(factor, around = this.start + this.span / 2) {
		const span = clamp(this.span / factor, SHORTEST_VIEW_NS, this.length);
		this.show(around - (around - this.start) * span / this.span, span);
	}

	pan(pixels) {
		this.show(this.start + pixels / this.scale, this.span);
	}

	listen() {
		const { stage, stage: { canvas } } = this;
		const zoomIn = () => this.zoom(2), zoomOut = () => this.zoom(0.5), reset = () => this.show(0, this.length);
		let drag = null;

		byId("timeline-in").onclick = zoomIn;
		byId("timeline-out").onclick = zoomOut;
		byId("timeline-reset").onclick = reset;
		stage.onKeys({
			"+": zoomIn, "=": zoomIn, "-": zoomOut, Escape: reset,
			ArrowLeft: () => this.pan(-120), ArrowRight: () => this.pan(120),
		});
		// A plain wheel is left to scroll the page. A pinch arrives as a wheel with Ctrl.
		canvas.addEventListener("wheel", event => {
			if (event.ctrlKey || event.metaKey)
				this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), this.timeAt(stage.place(event).x));
			else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
				this.pan(event.deltaX);
			else
				return;
			event.preventDefault();
		}, { passive: false });
		canvas.onpointerdown = event => {
			drag = { x: event.clientX, moved: false };
			canvas.setPointerCapture(event.pointerId);
		};
		canvas.onpointermove = event => {
			if (drag && event.buttons && (drag.moved || Math.abs(event.clientX - drag.x) > 3)) {
				this.pan(drag.x - event.clientX);
				drag = { x: event.clientX, moved: true };
				return;
			}
			const at = stage.place(event), bar = this.barAt(at);
			canvas.style.cursor = bar ? "pointer" : "grab";
			stage.tip(bar && this.describe(bar), at);
		};
		canvas.onclick = event => {
			const bar = !drag?.moved && this.barAt(stage.place(event));
			if (bar)
				this.show(bar.start - (bar.end - bar.start) * 0.05, (bar.end - bar.start) * 1.1);
			drag = null;
		};
	}

	barAt({ x, y }) {
		const lane = this.lanes[Math.floor((y - AXIS_HEIGHT) / LANE_HEIGHT)];
		if (!lane || y - this.stage.top < AXIS_HEIGHT)
			return undefined;
		if (x < this.left)
			return lane.isProcess ? lane.bars[0] : lane.life;
		const time = this.timeAt(x), within = slack => bar => bar.start - slack <= time && time <= bar.end + slack;
		return lane.bars.find(within(0)) ?? [...lane.bars, lane.life ?? []].flat().find(within(2 / this.scale));
	}

	describe(bar) {
		const many = bar.kind === LAUNCHES ? "launches" : "calls", length = bar.end - bar.start;
		return [bar.name.slice(0, 1000) || "Several names",
			`${humanTime(length)}, from ${humanTime(bar.start, Math.max(length / 10, 1))}`,
			bar.count > 1 && `${humanCount(bar.count)} ${many} merged, ${humanTime(bar.busy)} in all`,
			bar.open && "Its end was not seen"];
	}

	colour({ isLife, name }) {
		return isLife || !name ? this.stage.colour(isLife ? "life" : "mixed") : tone(this.hues.get(name));
	}

	paintBars(bars, y, height) {
		const { stage, start, span, scale, left } = this, right = stage.width;
		let painted = 0;
		for (const bar of bars) {
			if (bar.start > start + span)
				break;
			const x = Math.floor(Math.max(left, left + (bar.start - start) * scale));
			const end = Math.min(right, left + (bar.end - start) * scale);
			// Skip a bar that ends in a pixel that is already painted, since it could not be seen.
			if (bar.end < start || end < painted)
				continue;
			const width = Math.max(Math.floor(end) - x, 1);
			painted = x + width;
			stage.box(x, y, width > 3 ? width - 1 : width, height, this.colour(bar));
			if (!bar.isLife)
				stage.label(bar.count > 1 ? `${bar.name} \u00d7${bar.count}` : bar.name, x + 4, y + height / 2, width - 8);
		}
	}

	ticks() {
		const least = Math.max(110 / this.scale, 1), power = 10 ** Math.floor(Math.log10(least));
		const step = power * [1, 2, 5, 10].find(factor => factor * power >= least), ticks = [];
		for (let time = Math.ceil(this.start / step) * step; time <= this.start + this.span; time += step)
			ticks.push({ x: Math.round(this.left + (time - this.start) * this.scale), text: time ? humanTime(time, step) : "0" });
		return ticks;
	}

	paint() {
		const { stage, left } = this, { top, width, height } = stage;
		if (!width)
			return;
		const ticks = this.ticks(), first = Math.floor(top / LANE_HEIGHT);
		for (const { x } of ticks)
			stage.box(x, top, 1, height, stage.colour("line"));
		this.lanes.slice(first, first + height / LANE_HEIGHT + 1).forEach((lane, i) => {
			const y = AXIS_HEIGHT + (first + i) * LANE_HEIGHT, indent = lane.isProcess ? 0 : 14;
			if (lane.isProcess)
				stage.box(0, y, width, 1, stage.colour("line"));
			if (lane.title)
				stage.label(lane.title, indent, y + LANE_HEIGHT / 2, left - indent - 8, lane.isProcess ? "ink" : "dim");
			if (lane.life)
				this.paintBars([lane.life], y + 8, 3);
			if (lane.isProcess)
				this.paintBars(lane.bars, y + 6, 8);
			else
				this.paintBars(lane.bars, y + 1, LANE_HEIGHT - 2);
		});
		stage.context.clearRect(0, top, width, AXIS_HEIGHT);
		for (const { x, text } of ticks) {
			stage.box(x, top + 4, 1, AXIS_HEIGHT - 4, stage.colour("line"));
			if (width - x > 60)
				stage.label(text, x + 4, top + AXIS_HEIGHT / 2, 110, "dim");
		}
	}
}

function showTimeline({ timeline, summary: { run }, tables }) {
	const section = byId("timeline"), { processes, threads, merged, untimed } = timeline;
	const hasRows = view => tables.some(table => table.view === view && table.rows.length);
	if (!processes.length)
		return showInstead(section, "This profile has no processes.");
	if (merged)
		noteOmission(section, `To keep the page quick, neighbouring calls and launches within ${humanTime(merged)} ` +
			"are merged into one bar. An export with --format trace has each of them.");
	if (untimed)
		noteOmission(section, `Left out for lack of times: ${counted(untimed, "launch", "launches")}.`);
	if (processes.length < run.processes || threads.length < run.threads)
		noteOmission(section, `Only the busiest are shown: ${humanCount(processes.length)} of ` +
			`${counted(run.processes, "process", "processes")}, and ${humanCount(threads.length)} of ${counted(run.threads, "thread")}.`);
	if (hasRows("region") && !hasRows("span"))
		noteOmission(section, "To see each call of a region here, run with --timeline.");
	return new Timeline(section, timeline, run);
}
