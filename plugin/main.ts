// The entry point of pulumi-resource-etcd-cluster, which serves the components and their hooks to every language.
import * as pulumi from "@pulumi/pulumi";
import { messageOf } from "../base/errors";
import { HookHost, reported } from "../dynamic-providers/host/hook-host";
import { Components } from "./components";
import { invoke } from "./functions";
import { resourceHooks } from "./resource-hooks";
import { readSchema } from "./schema";
import { runtimeOf, spellerFor } from "./spelling";

const schema = readSchema();
const reword = spellerFor(runtimeOf(process.cwd()), schema);
const [host, components] = [new HookHost(reword), new Components(schema)];

const refuse = (error: unknown): Promise<never> => Promise.reject(reported(reword(messageOf(error))));

// A check that waits for an Output throws here. The SDK's own listener comes next, and reports it.
process.on("unhandledRejection", (error) => {
    if (pulumi.ResourceError.isInstance(error)) error.stack = reword(error.message);
});

void pulumi.provider.main(
    {
        version: schema.version,
        getSchema: () => Promise.resolve(JSON.stringify(schema)),
        ...resourceHooks(host),
        construct: (name, type, inputs, opts) => components.construct(name, type, inputs, opts).catch(refuse),
        call: (_token, inputs) => components.clientConfig(inputs).catch(refuse),
        invoke: (token, inputs: object) => invoke(token, inputs).catch(refuse),
        cancel() {
            host.cancel();
            return Promise.resolve();
        },
    },
    process.argv.slice(2),
);
