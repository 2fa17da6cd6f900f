// Puts the parts together: the program, Terraform and its provider, the relay, and moto.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { Run } from "../../../dynamic-providers/host/run";
import { scratchFolder, type Cleanup } from "../../support/system/scratch";
import { requestsOf } from "../permissions/requests";
import type { Request } from "../permissions/simulator";
import { Program } from "../program";
import { startProvider, Workspace } from "../terraform/cli";
import { Lookups } from "../terraform/lookups";
import { prepareAccount } from "./account";
import { Moto } from "./moto";
import { Relay } from "./relay";
import { environment } from "./tools";

export type Bed = Awaited<ReturnType<typeof startBed>>;

export async function startBed(context: Cleanup) {
    const folder = scratchFolder(context);
    const calls = new Set<string>();
    const requests = new Map<string, Request>();
    const relay = new Relay(
        () => moto.url,
        async (call) => {
            for (const request of await requestsOf(call, moto)) requests.set(JSON.stringify(request), request);
            calls.add(`${call.service}:${call.action}`);
        },
    );
    await relay.listen(context);
    const env = { ...environment(folder, relay.url), SSL_CERT_FILE: join(folder, "ca.pem") };
    writeFileSync(env.SSL_CERT_FILE, relay.caCert);
    // The drivers run in this process.
    for (const name of Object.keys(process.env)) if (/^AWS_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    context.onTestFinished(() => void vi.unstubAllEnvs());

    const [moto, attached] = await Promise.all([Moto.start(context, env), startProvider(context, folder, env)]);
    const workspace = (name: string) => new Workspace(join(folder, name), attached);
    const lookups = new Lookups(workspace("lookups"));
    const run = new Run({ log: () => {} });
    context.onTestFinished(() => run.connections.close());
    return {
        moto,
        relay,
        calls,
        requests,
        run,
        lookups,
        workspace,
        account: await prepareAccount(moto),
        program: new Program(lookups, run),
    };
}
