// Starts the page.
"use strict";

function setTheme(dark) {
	document.documentElement.classList.toggle("dark", dark);
	byId("theme").setAttribute("aria-pressed", dark);
	dispatchEvent(new Event("themechange"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
byId("theme").onclick = () => setTheme(!isDark());
setTheme(prefersDark.matches);

addEventListener("keydown", event => {
	if (event.key === "/" && !event.target.matches("input, select")) {
		event.preventDefault();
		byId("flame-search").focus();
	}
});

const profile = JSON.parse(byId("data").textContent);
showSummary(profile);
const page = { flame: showFlame(profile), timeline: showTimeline(profile), tables: new Tables(profile.tables) };
