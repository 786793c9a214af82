// The samples, and the trees of frames that the flame graph builds from those that pass its filters.
"use strict";

const PRUNED = { name: "[too small]", module: "", file: "" };

class Samples {
	constructor({ functions, nodes, rows, threads, regions }) {
		this.functions = functions.map(fields => {
			const [name, module, file] = fields.map(printable);
			return { name, module, file };
		});
		this.threads = threads;
		this.regions = regions;

		// Each stack comes after its caller's. The first is the empty stack.
		this.stacks = [{ caller: null }];
		for (let i = 0; i < nodes.length; i += 2)
			this.stacks.push({ caller: this.stacks[nodes[i]], fn: this.functions[nodes[i + 1]] });
		this.rows = [];
		for (let i = 0; i < rows.length; i += 6) {
			const stack = rows[i + 1] ? this.prunedBelow(this.stacks[rows[i]]) : this.stacks[rows[i]];
			this.rows.push({ stack, thread: rows[i + 2], region: rows[i + 3], count: rows[i + 4], weight: rows[i + 5] });
		}
	}

	prunedBelow(caller) {
		if (!caller.pruned)
			this.stacks.push(caller.pruned = { caller, fn: PRUNED });
		return caller.pruned;
	}

	// Gives the rows that pass the filters, where 0 and null let all pass. A region matches at any depth.
	choose({ process, thread, region }) {
		const inside = [false];
		for (const [parent, name] of this.regions)
			inside.push(inside[parent] || name === region);
		return this.rows.filter(row => (!process || this.threads[row.thread].process === process) &&
			(!thread || row.thread === thread) && (region === null || inside[row.region]));
	}

	// Marks the functions that pass, and gives the weight of the rows that have any of them.
	mark(passes, rows) {
		for (const fn of this.functions)
			fn.matches = passes(fn);
		for (const stack of this.stacks)
			stack.matches = Boolean(stack.caller && (stack.fn.matches || stack.caller.matches));
		return rows.reduce((sum, row) => sum + (row.stack.matches ? row.weight : 0), 0);
	}
}

// One box of the flame graph. `offset` is the weight to its left in the whole graph.
class Frame {
	constructor(parent, fn) {
		this.parent = parent;
		this.fn = fn;
		this.depth = parent ? parent.depth + 1 : 0;
		this.offset = this.count = this.weight = this.selfWeight = 0;
		this.branches = this.sorted = this.pending = null;
	}

	branch(fn) {
		this.branches ??= new Map();
		if (!this.branches.has(fn))
			this.branches.set(fn, new Frame(this, fn));
		return this.branches.get(fn);
	}

	add({ count, weight }) {
		this.count += count;
		this.weight += weight;
	}

	// An inverted tree can have as many frames as all stacks together, so it grows only where it is seen.
	growCallers() {
		for (const { stack, count, weight } of this.pending) {
			if (!stack.caller)
				continue;
			const child = this.branch(stack.fn), rest = { stack: stack.caller, count, weight };
			child.add(rest);
			(child.pending ??= []).push(rest);
		}
		this.pending = null;
	}

	// Gives the frames one level down, the heaviest first, and sets their offsets.
	get children() {
		if (this.sorted)
			return this.sorted;
		if (this.pending)
			this.growCallers();
		this.sorted = [...this.branches?.values() ?? []].sort((a, b) => b.weight - a.weight);
		let offset = this.offset;
		for (const child of this.sorted) {
			child.offset = offset;
			offset += child.weight;
		}
		return this.sorted;
	}
}

function callTree(samples, rows, inverted) {
	const root = new Frame(null, { name: "all", module: "", file: "" });
	if (inverted) {
		rows.forEach(row => root.add(row));
		root.pending = rows;
		return root;
	}
	for (const stack of samples.stacks)
		stack.frame = stack.caller ? stack.caller.frame.branch(stack.fn) : root;
	for (const row of rows) {
		row.stack.frame.add(row);
		row.stack.frame.selfWeight += row.weight;
	}
	for (const { frame } of samples.stacks.slice().reverse())
		frame.parent?.add(frame);
	return root;
}
