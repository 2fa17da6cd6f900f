/** Mulberry32: the same seed gives the same run. */
export class Random {
    constructor(private state: number) {}

    fraction() {
        this.state = (this.state + 0x6d2b79f5) | 0;
        let mixed = Math.imul(this.state ^ (this.state >>> 15), 1 | this.state);
        mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
        return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
    }

    chance(probability: number) {
        return this.fraction() < probability;
    }

    below(limit: number) {
        return Math.floor(this.fraction() * limit);
    }

    pick<Item>(items: readonly Item[]): Item {
        return items[this.below(items.length)];
    }
}
