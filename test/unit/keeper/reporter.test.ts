import { expect, test, vi } from "vitest";
import type { Lookout } from "../../../keeper/lookout";
import type { Metrics } from "../../../keeper/metrics";
import { Reporter } from "../../../keeper/reporter";
import type { KeeperKit } from "../../../spec/keeper-kit";

test("a repair or an error hides neither what a keeper has given up nor its own faults", async () => {
    const [lines, setState] = [[] as string[], vi.fn()];
    const reporter = new Reporter(
        { name: "k", status: {} } as KeeperKit,
        { ask: async () => undefined } as unknown as Lookout,
        { setState } as unknown as Metrics,
        (line) => lines.push(line),
    );
    const standing = { givenUp: 1, faults: ["its metrics are not served"] };
    reporter.state({ state: "unhealed", message: "" }, standing);
    reporter.state({ state: "repairing", message: "" });
    reporter.state({ state: "error", message: "" });
    reporter.state({ state: "unhealed", message: "" }, standing);
    await reporter.close();

    expect(setState.mock.calls.map(([, givenUp]) => givenUp)).toEqual([1, 1, 1, 1]);
    expect(lines.filter((line) => line.includes("not served"))).toHaveLength(1);
});
