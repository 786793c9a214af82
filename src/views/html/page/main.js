// Starts the page. Each part draws itself from the state, and changes nothing but the state.
import { byId, fill, link, press } from "./base/dom.js";
import { Memo } from "./base/lists.js";
import { inflate } from "./data/format.js";
import { Profile } from "./data/profile.js";
import { Scope, scopeKey } from "./data/scope.js";
import { Store } from "./state.js";
import { isDark, setTheme } from "./ui/colours.js";
import { FlameGraph } from "./ui/flame.js";
import { FunctionPanel } from "./ui/function_panel.js";
import { heatChoices, HeatMap } from "./ui/heat_map.js";
import { SelectionBar } from "./ui/selection_bar.js";
import { showSummary } from "./ui/summary.js";
import { TablePanel } from "./ui/table_panel.js";
import { Timeline } from "./ui/timeline.js";

/** @import { State } from "./state.js" */

const SECTIONS = { timeline: "Timeline", ranks: "Ranks", flame: "Flame graph", tables: "Tables" };

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export class App {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.store = new Store((state, isRestored) => {
			const { place } = this.store;
			this.update();
			if (isRestored && place !== undefined) scrollTo(scrollX, place);
			else if (isRestored) this.reveal(state.at || "summary");
		});
		/** @type {Memo<Scope>} */
		this.scopeMemo = new Memo();
		this.selection = new SelectionBar(this);
		this.timeline = profile.isDiff ? null : new Timeline(this);
		this.heatMap = heatChoices(profile).length ? new HeatMap(this) : null;
		this.flame = new FlameGraph(this);
		this.functionPanel = new FunctionPanel(this);
		this.tables = new TablePanel(this);
		byId("timeline").hidden = !this.timeline;
		byId("ranks").hidden = !this.heatMap;
		fill(
			byId("sections"),
			Object.entries(SECTIONS).map(([at, name]) => !byId(at).hidden && link(() => this.go({ at }), name)),
		);
		this.listen();
	}

	get state() {
		return this.store.state;
	}

	get scope() {
		return this.scopeMemo.get(scopeKey(this.state), () => new Scope(this.profile, this.state));
	}

	/** @param {Partial<State>} changes */
	change(changes, gesture = "") {
		this.store.change(changes, gesture);
	}

	/**
	 * Takes a step whose result shows in another section, and takes the reader there.
	 * @param {Partial<State>} changes
	 */
	go(changes) {
		this.change(changes);
		const section = this.reveal(changes.at ?? "");
		this.store.keepPlace();
		const target = changes.fn ? byId("function") : section?.querySelector(".stage, #table");
		if (target instanceof HTMLElement) target.focus({ preventScroll: true });
	}

	/**
	 * Scrolls to a section, unless all of it is in view.
	 * @param {string} at
	 */
	reveal(at) {
		const section = Object.hasOwn(SECTIONS, at) ? byId(at) : null;
		const box = section?.getBoundingClientRect();
		if (at === "summary") scrollTo(0, 0);
		else if (box && (box.top < byId("selection").offsetHeight || box.bottom > innerHeight))
			section?.scrollIntoView();
		return section;
	}

	listen() {
		prefersDark.onchange = () => this.update();
		byId("theme").onclick = () => this.change({ theme: isDark() ? "light" : "dark" });
		addEventListener("keydown", event => {
			if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
				event.preventDefault();
				this.reveal("flame");
				byId("flame-search").focus();
			}
		});
		addEventListener("focusout", () => this.store.endGesture());
	}

	update() {
		const { theme } = this.state;
		setTheme(theme === "dark" || (theme !== "light" && prefersDark.matches));
		press(byId("theme"), isDark());
		byId("tooltip").hidden = true;
		for (const part of [this.selection, this.timeline, this.heatMap, this.flame, this.functionPanel, this.tables])
			part?.update();
	}
}

async function start() {
	const packed = await inflate(byId("columns").textContent ?? "");
	const app = new App(new Profile(JSON.parse(byId("data").textContent ?? ""), packed));
	// The state says where the page opens.
	history.scrollRestoration = "manual";
	showSummary(app);
	byId("loading").hidden = true;
	document.querySelector("main")?.removeAttribute("hidden");
	app.update();
	app.reveal(app.state.at);
	return app;
}

const ready = start();
ready.catch(error => {
	byId("loading").hidden = false;
	byId("loading").textContent =
		`This page cannot be opened: ${error}. It may have been cut short, or the browser may be from before 2023.`;
});
// For tests, and for the browser's console.
Object.assign(window, { perfloom: { ready } });
