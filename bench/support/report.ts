/** How often each figure is taken. */
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export function median(values: number[]): number {
    return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

export const spread = (values: number[]): string =>
    `${median(values).toFixed(2)} s (${Math.min(...values).toFixed(2)} to ${Math.max(...values).toFixed(2)})`;

export function judge(what: string, met: boolean): void {
    console.log(`${met ? "met   " : "MISSED"}  ${what}`);
    if (!met) process.exitCode = 1;
}
