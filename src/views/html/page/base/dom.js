// Making elements. Names reach the page only as text nodes, never as markup.

/** @param {string} id */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = id => /** @type {HTMLInputElement} */ (byId(id));

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
	const fragment = new DocumentFragment();
	for (const child of children) if (child) fragment.append(child);
	parent.replaceChildren(fragment);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	for (const child of children) if (child) made.append(child);
	return made;
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export const div = (className, ...children) => element("div", { className }, ...children);

/**
 * @param {string} className
 * @param {Child[]} children
 */
export const span = (className, ...children) => element("span", { className }, ...children);

/**
 * A button that looks like a link.
 * @param {() => void} onclick
 * @param {Child[]} children
 */
export const link = (onclick, ...children) => element("button", { className: "link", onclick }, ...children);

/**
 * Makes a paragraph of advice. Text in single quotes is a command, and is shown as code.
 * @param {string} text
 */
export function advice(text) {
	const parts = text.split("'").map((part, i) => (i % 2 ? element("code", {}, part) : part));
	return element("p", { className: "empty" }, ...parts);
}

/**
 * @param {string} section Its id.
 * @param {(string | false | 0 | null | undefined)[]} texts
 */
export function showRemarks(section, texts) {
	fill(
		/** @type {Element} */ (byId(section).querySelector(".remarks")),
		texts.map(text => (text ? element("p", {}, text) : null)),
	);
}

/**
 * Fills an element anew. If the focus was on one of its buttons, the one in that place now gets it.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function refill(parent, children) {
	const place = [...parent.querySelectorAll("button")].findIndex(button => button === document.activeElement);
	fill(parent, children);
	const buttons = parent.querySelectorAll("button");
	if (place >= 0) (buttons[Math.min(place, buttons.length - 1)] ?? parent).focus({ preventScroll: true });
}

/**
 * Sets a field, but leaves the caret alone if it has that text.
 * @param {string} id
 * @param {string} text
 */
export function showInField(id, text) {
	if (inputById(id).value !== text) inputById(id).value = text;
}

/**
 * @param {Element} button
 * @param {boolean} isPressed
 */
export function press(button, isPressed) {
	button.setAttribute("aria-pressed", String(isPressed));
}

/**
 * Fills a group with buttons of which one is pressed. Gives the function that shows which.
 * @param {HTMLElement} group
 * @param {{value: string, label: string, title?: string}[]} choices
 * @param {(value: string) => void} choose
 */
export function offerChoices(group, choices, choose) {
	const buttons = choices.map(({ value, label, title = "" }) =>
		element("button", { value, title, onclick: () => choose(value) }, label),
	);
	fill(group, buttons);
	return (/** @type {string} */ chosen) => buttons.forEach(button => press(button, button.value === chosen));
}

/**
 * Keys are named as in "Enter" or "Shift+ArrowLeft".
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions
 */
export function onKeys(target, actions) {
	target.addEventListener("keydown", event => {
		const name = (event.shiftKey && event.key.length > 1 ? "Shift+" : "") + event.key;
		if (!Object.hasOwn(actions, name) || event.ctrlKey || event.metaKey || event.altKey) return;
		event.preventDefault();
		actions[name]();
	});
}
