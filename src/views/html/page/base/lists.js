// Work on long lists of numbers, and on maps.

/**
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} make
 * @returns {V}
 */
export function entryOf(map, key, make) {
	let value = map.get(key);
	if (value === undefined) map.set(key, (value = make()));
	return value;
}

/**
 * Gives a function that works out its value when it is first asked.
 * @template V
 * @param {() => V} make
 */
export function lazy(make) {
	/** @type {[V] | undefined} */
	let kept;
	return () => (kept ??= [make()])[0];
}

/**
 * Remembers one value, and works it out again when its key differs.
 * @template V
 */
export class Memo {
	/** @type {{key: unknown[], value: V} | undefined} */
	kept;

	/**
	 * @param {unknown[]} key
	 * @param {() => V} make
	 */
	get(key, make) {
		if (!this.kept?.key.every((part, i) => Object.is(part, key[i]))) this.kept = { key, value: make() };
		return /** @type {{value: V}} */ (this.kept).value;
	}
}

/**
 * Gives the numbers below `count` that pass.
 * @param {number} count
 * @param {(index: number) => unknown} passes
 */
export function indicesWhere(count, passes) {
	const indices = new Uint32Array(count);
	let length = 0;
	for (let i = 0; i < count; i++) if (passes(i)) indices[length++] = i;
	return indices.subarray(0, length);
}

/**
 * Gives the indices that pass. A typed array's own filter() takes several times as long.
 * @param {ArrayLike<number>} indices
 * @param {(index: number) => unknown} passes
 */
export function where(indices, passes) {
	const passed = new Uint32Array(indices.length);
	let length = 0;
	for (let i = 0; i < indices.length; i++) if (passes(indices[i])) passed[length++] = indices[i];
	return passed.subarray(0, length);
}

/**
 * Gives each index's entry in a table, many times as fast as map() does.
 * @param {Int32Array} indices
 * @param {Int32Array} table
 */
export function lookUp(indices, table) {
	const entries = new Int32Array(indices.length);
	for (let i = 0; i < indices.length; i++) entries[i] = table[indices[i]];
	return entries;
}

/** @param {ArrayLike<number>} numbers */
export function sumOf(numbers) {
	let sum = 0;
	for (let i = 0; i < numbers.length; i++) sum += numbers[i];
	return sum;
}

/** @param {ArrayLike<number>} numbers */
export function median(numbers) {
	const sorted = Float64Array.from(numbers).sort();
	const middle = (sorted.length - 1) / 2;
	return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/**
 * Gives the first index at which `isPast` is true, or `count`. From there on it has to stay true.
 * @param {number} count
 * @param {(index: number) => boolean} isPast
 */
export function firstWhere(count, isPast) {
	let low = 0;
	for (let high = count; low < high;) {
		const middle = (low + high) >>> 1;
		if (isPast(middle)) high = middle;
		else low = middle + 1;
	}
	return low;
}

/**
 * Finds the number that would stand at `place` after a sort.
 * @param {Float64Array} numbers
 * @param {number} place
 */
function nthLowest(numbers, place) {
	for (let low = 0, high = numbers.length - 1; low < high;) {
		const pivot = numbers[low + Math.floor(Math.random() * (high - low + 1))];
		let i = low;
		let j = high;
		while (i <= j) {
			while (numbers[i] < pivot) i++;
			while (numbers[j] > pivot) j--;
			if (i > j) break;
			const kept = numbers[i];
			numbers[i++] = numbers[j];
			numbers[j--] = kept;
		}
		if (place <= j) high = j;
		else if (place >= i) low = i;
		else break;
	}
	return numbers[place];
}

/**
 * Gives the `count` items with the lowest keys, in order, with no sort of all the others.
 * Equal items keep their order, and a key of NaN comes last.
 * @param {ArrayLike<number>} items
 * @param {(item: number) => number} keyOf
 * @param {number} count
 */
export function lowest(items, keyOf, count) {
	const keys = new Float64Array(items.length);
	const below = [];
	const level = [];
	for (let i = 0; i < keys.length; i++) {
		const key = keyOf(items[i]);
		keys[i] = Number.isNaN(key) ? Infinity : key;
	}
	const last = count < keys.length ? nthLowest(keys.slice(), count - 1) : Infinity;
	for (let i = 0; i < keys.length; i++) {
		if (keys[i] < last) below.push(i);
		else if (keys[i] === last && level.length < count) level.push(i);
	}
	return [...below.sort((a, b) => keys[a] - keys[b]), ...level].slice(0, count).map(i => items[i]);
}
