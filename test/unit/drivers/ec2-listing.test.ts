import { afterEach, expect, test, vi } from "vitest";
import { aws } from "../../../drivers/ec2/api";
import { createDriver } from "../../../drivers/ec2/driver";
import { Pool } from "../../../drivers/pool";
import { SshDriver } from "../../../drivers/ssh/driver";

vi.mock("../../../drivers/ec2/api");
afterEach(() => void vi.useRealTimers());

function whileAwsFails(role?: "proxy") {
    vi.useFakeTimers();
    vi.spyOn(SshDriver.prototype, "inspect").mockResolvedValue({ running: true, hasData: true, ticket: "ticket" });
    vi.mocked(aws).mockRejectedValue(new Error("Throttling"));
    const ports = { client: 1, peer: 2, metrics: 3 };
    const options = { dataDir: "/", metricsHost: "127.0.0.1", ports, endpoint: { targetGroupArn: "arn" } };
    const urls = { peerUrl: "http://127.0.0.1:2", clientUrl: "http://127.0.0.1:1" };
    return createDriver(
        { id: "i-1", name: "a", ...urls, driver: "ec2", role, options },
        { address: "127.0.0.1" },
        new Pool(),
    );
}

test("a member whose target group cannot be read is neither drained nor dead, until a read says so", async () => {
    const driver = whileAwsFails();
    for (let reads = 0; reads < 2; reads++) {
        expect(await driver.inspect()).toMatchObject({ running: true, listed: false, inService: true });
        vi.advanceTimersByTime(2000);
    }
    vi.mocked(aws).mockResolvedValue({ TargetHealthDescriptions: [{ TargetHealth: { State: "healthy" } }] });
    expect(await driver.inspect()).toMatchObject({ listed: true, inService: true });
});

test("a proxy whose target group cannot be read is unlisted and awaited before it stops", async () => {
    const driver = whileAwsFails("proxy");
    expect(await driver.inspect()).toMatchObject({ running: true, listed: true });
    vi.mocked(aws).mockResolvedValueOnce({});
    await driver.list!(false);
    expect(await driver.inspect()).toMatchObject({ listed: false, inService: true });
});
