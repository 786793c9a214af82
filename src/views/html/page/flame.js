// The flame graph: callers above callees, each as wide as its share of the samples.
"use strict";

const FRAME_HEIGHT = 19;
const NARROWEST_FRAME = 0.5;
const MOST_CHOICES = 1000;

function timeTitle({ ofGpu, hasWaits, weight, unit }) {
	if (hasWaits)
		return weight === "wait" ? "Wait time" : "Wall time";
	return ofGpu ? "GPU time" : unit ? "CPU time" : printable(weight);
}

class FlameGraph {
	// There is a graph for each kind of time, and a button for each if one of them is the GPU's.
	constructor(section, graphs) {
		this.section = section;
		this.stage = new Stage(section, () => this.paint());
		this.inverted = false;
		this.buttons = new Map(graphs.map(data =>
			[data, element("button", { onclick: () => this.show(data) }, timeTitle(data))]));
		if (graphs.some(data => data.ofGpu))
			byId("flame-times").append(...this.buttons.values());
		this.listen();
		this.show(graphs[0]);
	}

	show(data) {
		this.data = data;
		this.samples = new Samples(data);
		for (const [each, button] of this.buttons)
			button.setAttribute("aria-pressed", each === data);
		this.section.querySelectorAll(".omission").forEach(note => note.remove());
		this.offerFilters();
		this.rebuild();
		this.tellOmissions(this.section);
	}

	tellOmissions(section) {
		const pruned = this.samples.rows.reduce((sum, row) => sum + (row.stack.fn === PRUNED ? row.weight : 0), 0);
		const filter = Object.entries(this.data.filter).filter(([, value]) => value);
		if (pruned)
			noteOmission(section, `To keep the page quick, calls under ${this.amount(this.data.lightest)} are merged ` +
				`into ${PRUNED.name}, which holds ${percent(pruned, this.root.weight)} of the samples. ` +
				"The table by function counts them under their own names.");
		if (filter.length)
			noteOmission(section, "This page has only the samples of " +
				printable(filter.map(pair => pair.join(" ")).join(", ")) + ".");
	}

	amount(weight) {
		return this.data.unit ? humanTime(weight) : `${humanCount(weight)} ${printable(this.data.event)}`;
	}

	offer(kind, everything, choices) {
		const select = byId("flame-" + kind);
		select.replaceChildren(new Option(everything, ""),
			...choices.slice(0, MOST_CHOICES).map(([value, text]) => new Option(printable(text), value)));
		if (choices.length > MOST_CHOICES)
			select.append(element("option", { disabled: true }, `and ${humanCount(choices.length - MOST_CHOICES)} more`));
		select.disabled = !choices.length;
	}

	offerThreads() {
		const process = Number(byId("flame-process").value);
		this.offer("thread", "All threads", this.threads.filter(t => !process || t.process === process)
			.map(t => [t.id, taskTitle(t.name, t.tid, t.rank)]));
	}

	offerFilters() {
		const { threads, regions, rows } = this.samples;
		const weights = new Map();
		for (const row of rows)
			weights.set(row.thread, (weights.get(row.thread) ?? 0) + row.weight);
		this.threads = [...weights].sort((a, b) => b[1] - a[1]).map(([id]) => ({ id, ...threads[id] }));
		this.regionNames = [...new Set(regions.map(([, name]) => name))];
		this.offer("process", "All processes",
			[...new Map(this.threads.map(t => [t.process, taskTitle(t.command, t.pid, t.rank)]))]);
		this.offerThreads();
		this.offer("region", "All regions", [...this.regionNames.entries()]);
		byId("flame-region").title = regions.length ? "" : "Samples know their region if the program marks some";
	}

	listen() {
		const { stage } = this;
		byId("flame-process").onchange = () => {
			this.offerThreads();
			this.rebuild();
		};
		byId("flame-thread").onchange = byId("flame-region").onchange = () => this.rebuild();
		byId("flame-search").oninput = () => this.search();
		byId("flame-reset").onclick = () => this.zoom(this.root);
		byId("flame-invert").onclick = ({ target }) => {
			target.setAttribute("aria-pressed", this.inverted = !this.inverted);
			this.rebuild();
		};
		stage.canvas.onpointermove = event => {
			const at = stage.place(event), frame = this.frameAt(at);
			stage.canvas.style.cursor = frame ? "pointer" : "";
			stage.tip(frame && this.describe(frame), at);
		};
		stage.canvas.onclick = event => this.zoom(this.frameAt(stage.place(event)) ?? this.zoomed);
		stage.scroller.onfocus = stage.scroller.onblur = () => stage.draw();
		stage.onKeys({
			ArrowUp: () => this.select(this.selected.parent),
			ArrowDown: () => this.select(this.boxes.find(box => box.frame.parent === this.selected)?.frame),
			ArrowLeft: () => this.select(this.beside(-1)),
			ArrowRight: () => this.select(this.beside(1)),
			Enter: () => this.zoom(this.selected),
			Escape: () => this.zoom(this.root),
		});
	}

	rebuild() {
		this.rows = this.samples.choose({
			process: Number(byId("flame-process").value),
			thread: Number(byId("flame-thread").value),
			region: this.regionNames[byId("flame-region").value] ?? null,
		});
		this.root = callTree(this.samples, this.rows, this.inverted);
		this.zoom(this.root);
		this.search();
	}

	search() {
		const wanted = byId("flame-search").value.toLowerCase();
		const weight = this.samples.mark(fn => wanted !== "" && fn.name.toLowerCase().includes(wanted), this.rows);
		this.searching = wanted !== "";
		byId("flame-matches").textContent = !wanted ? "" : weight ? `${percent(weight, this.root.weight)} match` : "No match";
		this.stage.draw();
	}

	zoom(frame) {
		this.zoomed = this.selected = frame;
		this.boxes = null;
		byId("flame-reset").disabled = frame === this.root;
		this.tell(frame);
		this.stage.tip();
		this.stage.draw();
	}

	tell(frame) {
		byId("flame-status").textContent = `${frame.fn.name.slice(0, 120)}: ${this.share(frame)}`;
	}

	select(frame) {
		const box = this.boxes.find(each => each.frame === frame);
		if (!box)
			return;
		this.selected = frame;
		this.tell(frame);
		this.stage.reveal(box.y, FRAME_HEIGHT);
		this.stage.draw();
	}

	beside(step) {
		const level = this.boxes.map(box => box.frame).filter(frame => frame.depth === this.selected.depth);
		return level[level.indexOf(this.selected) + step];
	}

	frameAt({ x, y }) {
		return this.boxes.find(box => y >= box.y && y < box.y + FRAME_HEIGHT && x >= box.x && x < box.x + box.width)?.frame;
	}

	share(frame) {
		const share = percent(frame.weight, this.root.weight), amount = this.amount(frame.weight);
		if (this.data.ofGpu)
			return `${share}, ${counted(frame.count, "launch", "launches")}, ${amount} of GPU time`;
		return this.data.hasWaits ? `${share}, ~${amount} of ${this.data.weight} time` :
			`${share}, ${counted(frame.count, "sample")}, ~${amount}`;
	}

	describe(frame) {
		const { name, module, file } = frame.fn;
		return [name.slice(0, 1000), [module, file].filter(Boolean).join(" \u00b7 "), this.share(frame),
			frame.selfWeight && `${percent(frame.selfWeight, this.root.weight)} in the function itself`];
	}

	// Places the boxes breadth first, so that each level runs from left to right and deep stacks need no recursion.
	layOut() {
		const { zoomed, stage: { width } } = this, scale = width / zoomed.weight;
		const boxes = [{ frame: zoomed, x: 0, y: zoomed.depth * FRAME_HEIGHT, width }];
		this.crowds = [];
		for (const { frame, y } of boxes) {
			for (const child of frame.children) {
				const box = { frame: child, x: (child.offset - zoomed.offset) * scale, y: y + FRAME_HEIGHT, width: child.weight * scale };
				if (box.width >= NARROWEST_FRAME) {
					boxes.push(box);
					continue;
				}
				// The remaining callees are too narrow and share one faded box, since a gap would look like the caller's own time.
				const last = frame.children.at(-1), rest = (last.offset + last.weight - child.offset) * scale;
				if (rest >= NARROWEST_FRAME)
					this.crowds.push({ ...box, width: rest });
				break;
			}
		}
		this.stage.setHeight(Math.max(boxes.at(-1).y, this.crowds.at(-1)?.y ?? 0) + FRAME_HEIGHT);
		for (let frame = zoomed.parent; frame; frame = frame.parent)
			boxes.push({ frame, x: 0, y: frame.depth * FRAME_HEIGHT, width });
		this.boxes = boxes;
	}

	// A module has a hue of its own, so that a call into a library stands out.
	colour({ fn, depth }) {
		if (fn.matches)
			return this.stage.colour("match");
		if (this.searching || depth < this.zoomed.depth)
			return this.stage.colour("faded");
		if (!fn.module)
			return this.stage.colour("life");
		this.hues ??= new Map();
		if (!this.hues.has(fn.module))
			this.hues.set(fn.module, [24, 44, 200, 8, 150, 225, 80, 175, 340][this.hues.size % 9]);
		fn.shade ??= scatter(fn.name);
		return tone(this.hues.get(fn.module) + 10 * fn.shade - 5, fn.shade);
	}

	paint() {
		const { stage } = this;
		if (this.boxes?.[0].width !== stage.width) {
			this.layOut();
			return stage.draw();
		}
		const top = stage.top - FRAME_HEIGHT, bottom = stage.top + stage.height;
		for (const { x, y, width } of this.crowds)
			stage.box(x, y, width, FRAME_HEIGHT - 1, stage.colour("faded"));
		for (const { frame, x, y, width } of this.boxes) {
			if (y < top || y > bottom)
				continue;
			stage.box(x, y, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1, this.colour(frame));
			stage.label(frame.fn.name, x + 5, y + FRAME_HEIGHT / 2 - 0.5, width - 9);
			if (frame === this.selected && stage.scroller.matches(":focus-visible"))
				stage.outline(x, y, width - 1, FRAME_HEIGHT - 1);
		}
	}
}

function showFlame({ flame, gpuFlame }) {
	const graphs = [flame, gpuFlame].filter(data => data?.rows.length);
	if (graphs.length)
		return new FlameGraph(byId("flame"), graphs);
	showInstead(byId("flame"),
		!flame ? "This profile has no call stacks. 'perfloom record -- PROGRAM' takes them." :
		flame.ofGpu ? "No kernel or copy has any time in this part of the run." :
		flame.count ? "No sample passes the filter that 'perfloom export' was given." :
		"No sample was taken. If the run was short, sample faster with 'perfloom record -F HZ'.");
}
