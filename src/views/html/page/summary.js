// The run at a glance: its totals with their quality, and what a reader of them has to know.
"use strict";

const QUALITIES = {
	exact: "Counted by instrumentation",
	measured: "Counted by the kernel or the hardware, all the time",
	scaled: "Counted part of the time, since it shared a counter, and scaled up",
	estimated: "Worked out from another quantity",
	partial: "Some of the work was not seen, so it is at least this",
	unknown: "It could not be measured",
};

function addCard(label, value, ...detail) {
	byId("cards").append(element("div", { className: "card" },
		element("div", { className: "label" }, label),
		element("div", { className: "value" }, value),
		element("div", { className: "detail" }, ...detail)));
}

function describeEnd({ signal, status, finished, failedRank }) {
	const who = failedRank === null ? "" : `rank ${failedRank}: `;
	if (signal !== null)
		return element("span", { className: "failed" }, `${who}killed by signal ${signal}`);
	if (!finished)
		return element("span", { className: "failed" }, "not finished");
	return status === null ? "" : element("span", { className: status ? "failed" : "" }, `${who}exit status ${status}`);
}

function showSummary({ summary: { run, events, notes }, flame, lastRegions, gpuSummary }) {
	const command = printable(run.command);
	document.title = `${command.slice(0, 80)} \u2013 perfloom`;
	Object.assign(byId("command"), { textContent: command, title: command });
	byId("machine").textContent = printable([run.host, run.kernel, new Date(run.started / 1e6).toLocaleString(),
		`followed by ${run.method}`, `perfloom ${run.version}`].join(" \u00b7 "));

	addCard("elapsed", humanTime(run.wall), describeEnd(run));
	addCard("threads", humanCount(run.threads), "in " + counted(run.processes, "process", "processes") +
		(run.ranks > 1 ? ` of ${humanCount(run.ranks)} ranks` : ""));
	for (const { name, total, quality, userOnly } of events)
		addCard(printable(name), total, element("span", { className: quality, title: QUALITIES[quality] }, quality),
			userOnly ? ", user mode only" : "");
	if (flame?.event)
		addCard(`samples of ${printable(flame.event)}`, humanCount(flame.count),
			flame.cut ? element("span", { className: "warning" }, counted(flame.cut, "stack") + " cut") :
				`${flame.sampler} sampler`,
			flame.userOnly ? ", user mode only" : "");

	if (gpuSummary)
		byId("notes").append(element("pre", { id: "gpu-summary", className: "note", tabIndex: 0 }, gpuSummary.trim()));
	for (const { isLoss, text } of notes.slice().sort((a, b) => b.isLoss - a.isLoss))
		byId("notes").append(element("p", { className: isLoss ? "note loss" : "note" },
			element("b", {}, isLoss ? "Lost: " : "Note: "), printable(text)));
	if (lastRegions)
		byId("notes").append(element("pre", { className: "note loss", tabIndex: 0 }, lastRegions.trim()));
}
