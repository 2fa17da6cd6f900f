import { createRequire } from "node:module";
import { join } from "node:path";
import type { Json, NodeSpec } from "../spec/node-spec";
import type { Credentials, Driver, DriverFactory } from "./driver";
import { Pool } from "./pool";

type BuiltInFactory = (node: NodeSpec, credentials: Json | undefined, pool: Pool) => Driver | Promise<Driver>;

const BUILT_IN: ReadonlyMap<string, () => Promise<{ createDriver: BuiltInFactory }>> = new Map(
    Object.entries({
        local: () => import("./local/driver.js"),
        adopted: () => import("./adopted/driver.js"),
        ssh: () => import("./ssh/driver.js"),
        ec2: () => import("./ec2/driver.js"),
        kubernetes: () => import("./kubernetes/driver.js"),
    }),
);

/** How one run reaches its nodes. Whoever creates it must `close` it when the run ends. */
export class Connections extends Pool {
    async loadDriver(node: NodeSpec, credentials: Credentials = {}): Promise<Driver> {
        const login = credentials[node.credentials ?? node.id];
        const builtIn = await BUILT_IN.get(node.driver)?.();
        if (builtIn) return builtIn.createDriver(node, login, this);
        const module = createRequire(join(process.cwd(), "program"))(node.driver) as { createDriver?: DriverFactory };
        if (!module.createDriver) throw new Error(`The driver module "${node.driver}" must export \`createDriver\`.`);
        return module.createDriver(node, login);
    }
}
