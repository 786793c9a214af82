// The data that views/html/ puts into the page, and how its packed columns are read.
// Times are nanoseconds from the start of the run. In a column, a text is an index into `texts`.

/**
 * @import { Quality } from "../base/words.js"
 *
 * @typedef {[offset: number, count: number]} Place Where a column lies among the packed bytes.
 * @typedef {"cpu" | "wait" | "wall" | "gpu" | `event:${string}`} Time The sampled event counts as "cpu".
 *
 * @typedef {object} Run
 * @property {string} command
 * @property {string} host
 * @property {string} kernel
 * @property {string} version
 * @property {string} method
 * @property {number} started
 * @property {number} wall
 * @property {number} ranks
 * @property {number | null} status
 * @property {number | null} failedRank
 * @property {{number: number, name: string | null, meaning: string} | null} signal
 * @property {boolean} finished
 * @property {boolean} sumsArePartial
 * @property {number} from
 * @property {number} to
 * @property {string} window What --from and --to have left of the run, in words; or empty.
 * @property {Sampling | null} sampling
 * @property {{name: string, total: string, quality: Quality | "unknown", userOnly: boolean}[]} events
 * @property {{topic: string, isLoss: boolean, text: string}[]} notes
 *
 * @typedef {object} Sampling
 * @property {string} event
 * @property {string} sampler
 * @property {number} count
 * @property {number} cut
 * @property {boolean} isTime
 * @property {boolean} userOnly
 * @property {boolean} hasTimes
 * @property {boolean} thinned
 * @property {boolean} hasRegions
 * @property {boolean} hasCallers
 * @property {Quality} countQuality
 *
 * @typedef {{name: string, module: string, file: string, detail: string, ns: number}} Finding
 *
 * @typedef {object} Answers
 * @property {number} leads
 * @property {boolean} allMain
 * @property {number} cpu
 * @property {number[]} activities
 * @property {Finding | null} runsMost
 * @property {Finding | null} waitsMost
 * @property {Finding | null} section
 * @property {Finding[]} script
 * @property {{rank: number, ns: number, mean: number} | null} slowestRank
 * @property {{tid: number, ns: number, mean: number} | null} slowestOfTeam
 *
 * @typedef {Record<"id" | "process" | "number" | "rank" | "host" | "name" | "arguments" | "hint" | "start" | "end",
 *   Place>}
 *   Tasks
 * @typedef {{slice: number, list: Record<"sum" | "start" | "length" | "count" | "weight", Place>}} StoredMoments
 *
 * @typedef {object} StoredSamples
 * @property {Time | null} time
 * @property {Time[]} times
 * @property {{name: string, quality: Quality}[]} events The sampled one, and then the others of --exact.
 * @property {string[]} activities
 * @property {number} leastShare Lighter frames have been pruned; 0 if none have.
 * @property {{pid: number, tid: number, region: string | null}} filter
 * @property {Record<"name" | "module" | "file" | "isPython" | "isOwn", Place>} functions
 * @property {Record<"function" | "file" | "number", Place>} lines
 * @property {Record<"parent" | "line", Place>} frames
 * @property {Record<"thread", Place>} idle
 * @property {Record<"thread" | "region" | "frame" | "line" | "call" | "kind" | "activity" | "isOld" | "count" |
 * 	"weight", Place>} sums
 * @property {StoredMoments} hostMoments
 * @property {StoredMoments} gpuMoments
 *
 * @typedef {"text" | "worded" | "id" | "count" | "time" | "ratio" | "percent"} Kind
 *
 * @typedef {object} StoredColumn
 * @property {string} name
 * @property {string} heading
 * @property {Kind} kind
 * @property {boolean} shown
 * @property {boolean} sortsByNext Where it is unknown, the next column stands in for it in a sort.
 * @property {Place} cells
 * @property {Place | null} values The numbers behind worded cells.
 * @property {Quality | null} quality
 * @property {Place | null} qualities One for each row, if they differ.
 *
 * @typedef {object} StoredTable
 * @property {string} view
 * @property {string} per
 * @property {StoredColumn[]} columns
 * @property {number} all The rows that the view has, of which the page may hold fewer.
 * @property {{top: number, ofNames: boolean, ofThreads: boolean}} [thinned] Which highest and lowest rows it holds.
 * @property {Record<"thread" | "region" | "device" | "queue" | "name" | "start" | "end" | "count" | "busy" |
 * 	"shortest" | "longest", Place>} [runs]
 * @property {string} [howToGet]
 * @property {string} [missing]
 *
 * @typedef {{file: number, state: "same" | "newer" | "unchecked" | "changed", lines: Record<number, string>}} Source
 *
 * @typedef {object} Data
 * @property {Run} run
 * @property {Run} [oldRun] Only a diff has this.
 * @property {string[]} texts
 * @property {Answers} [answers]
 * @property {string | null} [lastRegions]
 * @property {string | null} [gpuSummary]
 * @property {Tasks} processes
 * @property {Tasks} threads
 * @property {Record<"parent" | "name", Place>} regions
 * @property {Record<"name" | "address" | "host", Place>} devices
 * @property {StoredSamples} samples
 * @property {StoredTable[]} tables
 * @property {Source[]} [sources]
 */

/** The packed columns; views/html/packed.h has their encoding. */
export class Packed {
	/** @param {ArrayBuffer} buffer */
	constructor(buffer) {
		this.bytes = new Uint8Array(buffer);
		this.view = new DataView(buffer);
	}

	/**
	 * @template {Float64Array | Int32Array} Cells
	 * @param {number} offset
	 * @param {Cells} cells
	 */
	unpack(offset, cells) {
		const { bytes } = this;
		const count = cells.length;
		for (let i = 0, at = offset, last = 0; i < count; i++) {
			const first = bytes[at++];
			let code = first & 0x7f;
			for (let byte = first, scale = 128; byte & 0x80; scale *= 128)
				code += ((byte = bytes[at++]) & 0x7f) * scale;
			if (code > 1) {
				cells[i] = last += first & 1 ? (1 - code) / 2 : code / 2 - 1;
			} else {
				cells[i] = code ? this.view.getFloat64(at, true) : NaN;
				at += 8 * code;
			}
		}
		return cells;
	}

	/**
	 * An unknown number is NaN.
	 * @param {Place} place
	 */
	column([offset, count]) {
		return this.unpack(offset, new Float64Array(count));
	}

	/**
	 * For numbers that serve as indices.
	 * @param {Place} place
	 */
	ids([offset, count]) {
		return this.unpack(offset, new Int32Array(count));
	}

	/**
	 * @template {string} Name
	 * @param {Record<Name, Place>} places
	 * @returns {Record<Name, Float64Array>}
	 */
	list(places) {
		const entries = Object.entries(places).map(([name, place]) => [
			name,
			this.column(/** @type {Place} */ (place)),
		]);
		return Object.fromEntries(entries);
	}
}

/** @param {string} base64 */
export async function inflate(base64) {
	const text = atob(base64);
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
	return new Packed(await new Response(stream).arrayBuffer());
}
