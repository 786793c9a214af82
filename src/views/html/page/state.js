// The one object that says what the page shows. It lives in the URL, so a link or a reload restores it.

/** A screen holds fewer, and laying out rows takes longer than working them out. */
export const FIRST_ROWS = 50;

const DEFAULTS = {
	// The selection. Times are nanoseconds, and -1 or an id of 0 stands for none.
	time: "",
	from: -1,
	to: -1,
	rank: -1,
	process: 0,
	thread: 0,
	region: 0,
	busy: false, // The waits of idle threads are left out.
	call: "", // A view and a row, as in "span.12". While it is set, it stands for the rest of the selection.
	// The timeline: its ends, the search of lanes, and whether idle threads have lanes.
	left: -1,
	right: -1,
	lanes: "",
	idle: false,
	order: "", // of the processes: "start" or "cost"
	// The flame graph. `zoom` is a path of functions, and `match` counts from 1.
	invert: false,
	zoom: "",
	search: "",
	match: 0,
	widths: "",
	fn: 0,
	heat: "",
	table: "",
	sort: "",
	filter: "",
	rows: FIRST_ROWS,
	theme: "",
	at: "", // the section that a link opens at
};

/** @typedef {Readonly<typeof DEFAULTS>} State */

export const NO_SELECTION = { from: -1, to: -1, rank: -1, process: 0, thread: 0, region: 0, call: "" };

/** Browsers refuse more than a few changes of the URL in a second. */
const REWRITE_MS = 300;

/**
 * What makes no sense keeps its default.
 * @param {string} fragment
 * @returns {State}
 */
function parse(fragment) {
	const given = new URLSearchParams(fragment.slice(1));
	return /** @type {State} */ (
		Object.fromEntries(
			Object.entries(DEFAULTS).map(([key, usual]) => {
				const text = given.get(key);
				if (text === null || typeof usual === "string") return [key, text ?? usual];
				if (typeof usual === "boolean") return [key, text === "true"];
				return [key, /^\d{1,18}$/.test(text) ? Number(text) : usual];
			}),
		)
	);
}

/** @param {State} state */
function fragmentOf(state) {
	const changed = Object.entries(state).filter(([key, value]) => value !== Reflect.get(DEFAULTS, key));
	return "#" + new URLSearchParams(changed.map(([key, value]) => [key, String(value)]));
}

export class Store {
	/** @param {(state: State, isRestored: boolean) => void} show */
	constructor(show) {
		this.show = show;
		this.state = parse(location.hash);
		this.gesture = "";
		this.timer = 0;
		this.lastRewrite = -Infinity;
		addEventListener("popstate", () => {
			clearTimeout(this.timer);
			this.timer = 0;
			this.gesture = "";
			this.show((this.state = parse(location.hash)), true);
		});
		addEventListener("pagehide", () => this.flush());
	}

	/**
	 * Takes one step, which Back undoes. Changes in a row with the same `gesture`, such as the
	 * letters of a word, are one step together.
	 * @param {Partial<State>} changes
	 */
	change(changes, gesture = "") {
		const state = { ...this.state, ...changes };
		if (fragmentOf(state) === fragmentOf(this.state)) return;
		// Going to another section is no step, but a link opens there.
		const isStep = fragmentOf({ ...state, at: "" }) !== fragmentOf({ ...this.state, at: "" });
		if (!isStep || (gesture && gesture === this.gesture)) {
			this.state = state;
			this.rewriteSoon();
			if (isStep) this.show(state, false);
			return;
		}
		this.flush();
		this.keepPlace();
		this.state = state;
		this.gesture = gesture;
		history.pushState(history.state, "", fragmentOf(state));
		this.show(state, false);
		this.keepPlace();
	}

	/**
	 * How far the page was scrolled in this entry of the history. A link that has just been opened does not say.
	 * @returns {number | undefined}
	 */
	get place() {
		return history.state?.place;
	}

	keepPlace() {
		if (this.place !== scrollY) history.replaceState({ place: scrollY }, "");
	}

	endGesture() {
		this.flush();
		this.gesture = "";
	}

	rewriteSoon() {
		const wait = this.lastRewrite + REWRITE_MS - performance.now();
		this.timer ||= setTimeout(() => this.flush(), wait);
		if (wait <= 0) this.flush();
	}

	/** Brings the URL up to date. */
	flush() {
		if (!this.timer) return;
		clearTimeout(this.timer);
		this.timer = 0;
		this.lastRewrite = performance.now();
		history.replaceState(history.state, "", fragmentOf(this.state));
	}
}
