// Prints what the trace engine of Chrome's DevTools finds in a trace: node read_trace.mjs ENGINE FILE
import fs from "node:fs";

const [engine, file] = process.argv.slice(2);
const { analyzeEvents } = await import(`${engine}/analyze-trace.mjs`);
const {
	parsedTrace: { data },
} = await analyzeEvents(JSON.parse(fs.readFileSync(file)).traceEvents);
const tree = node => [node.entry.name, ...node.children.map(tree)];
const tracks = {};

for (const { threads } of data.Renderer.processes.values())
	for (const thread of threads.values())
		if (thread.tree?.roots.size) tracks[thread.name] = [...thread.tree.roots].map(tree);
console.log(JSON.stringify({ tracks, flows: data.Flows.flows.map(flow => flow.map(event => event.name)) }));
