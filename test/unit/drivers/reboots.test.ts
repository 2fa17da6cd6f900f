// A machine starts etcd at boot, so a member that a step has stopped may run again by the step's next action.
import { expect, onTestFinished, test, vi } from "vitest";
import { Pool } from "../../../drivers/pool";
import { Session } from "../../../drivers/ssh/connection/session";
import { SshDriver } from "../../../drivers/ssh/driver";

const ticket = { config: "{}", version: "3.6.17" };

/** The last script that the call sends. A reboot can come between any two. */
async function scriptOf(call: (driver: SshDriver) => Promise<void>) {
    const run = vi.spyOn(Session.prototype, "run").mockResolvedValue("");
    onTestFinished(() => run.mockRestore());
    const node = {
        id: "a",
        name: "a",
        peerUrl: "http://127.0.0.1:2380",
        clientUrl: "http://127.0.0.1:2379",
        driver: "ssh",
        options: { dataDir: "/srv", metricsHost: "127.0.0.1", ports: { client: 2379, peer: 2380, metrics: 2381 } },
    };
    await call(new SshDriver(node, { address: "127.0.0.1", port: 1, user: "root", sudo: false }, new Pool()));
    return run.mock.lastCall![0];
}

test.for([
    { name: "a new ticket", more: { isNew: true } },
    { name: "a ticket that is rolled back", more: { template: "[[],2381]" } },
])("$name stops the process of the old one first", async ({ more }) => {
    const script = await scriptOf((driver) => driver.writeTicket({ ...ticket, ...more }));
    expect(script).toMatch(/systemctl stop etcd-[^]*etcd\.json\.new/);
});

test("an amended ticket leaves the process alone", async () => {
    expect(await scriptOf((driver) => driver.writeTicket(ticket))).not.toContain("systemctl stop");
});

test("restored data is not put under a running process", async () => {
    expect(await scriptOf((driver) => driver.activate())).toMatch(/systemctl stop etcd-[^]*mv .*data\.seed/);
});
