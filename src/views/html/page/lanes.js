// The rows of the timeline: each process, its threads with their regions, and its GPU queues.
"use strict";

const CALLS = 0, LAUNCHES = 1;

function entryOf(map, key, make) {
	if (!map.has(key))
		map.set(key, make());
	return map.get(key);
}

// Groups the bars by kind, then owner, then level. Each group is in order of time.
function groupBars({ bars, names }) {
	const owners = [new Map(), new Map()], labels = ["", ...names.map(printable)];
	for (let i = 0; i < bars.length; i += 9) {
		const [kind, owner, level, name, start, length, count, busy, open] = bars.slice(i, i + 9);
		entryOf(entryOf(owners[kind], owner, () => new Map()), level, () => [])
			.push({ kind, name: labels[name], start, end: start + length, count, busy, open });
	}
	return owners;
}

// Spreads bars over tracks, since start/stop ranges and the launches of an out-of-order queue can overlap.
function withoutOverlap(bars) {
	const MOST_TRACKS = 16, tracks = [];
	for (const bar of bars) {
		const track = tracks.find(each => each.at(-1).end <= bar.start) ?? tracks[MOST_TRACKS - 1];
		if (track)
			track.push(bar);
		else
			tracks.push([bar]);
	}
	return tracks;
}

function makeLanes(timeline, wall) {
	const owners = groupBars(timeline), threads = new Map(), lanes = [];
	const inOrder = tasks => tasks.slice().sort((a, b) => a.id - b.id);
	const life = (task, name) => ({ isLife: true, name, start: task.start ?? 0, end: task.end ?? wall, count: 1, open: task.end === null });

	for (const thread of inOrder(timeline.threads))
		entryOf(threads, thread.process, () => []).push(thread);
	for (const process of inOrder(timeline.processes)) {
		const title = taskTitle(printable(process.name), process.pid, process.rank), own = threads.get(process.id) ?? [];
		lanes.push({ title, isProcess: true, bars: [life(process, title)] });
		for (const thread of own) {
			const name = taskTitle(printable(thread.name), thread.tid, thread.rank);
			const tracks = [...owners[CALLS].get(thread.id)?.values() ?? []].flatMap(withoutOverlap);
			if (own.length > 1 || tracks.length)
				lanes.push({ title: name, life: life(thread, name), bars: tracks.shift() ?? [] });
			for (const bars of tracks)
				lanes.push({ bars });
		}
		for (const [queue, bars] of owners[LAUNCHES].get(process.id) ?? [])
			withoutOverlap(bars).forEach((track, i) => lanes.push({ title: i ? "" : `GPU queue ${queue || ""}`, bars: track }));
	}
	return lanes;
}
