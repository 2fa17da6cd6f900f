import { createRequire } from "node:module";
import { join } from "node:path";
import type { Credentials, Driver, DriverFactory, NodeSpec } from "./driver";

interface DriverModule {
    createDriver: DriverFactory;
}

const BUILT_IN = new Map<string, () => Promise<DriverModule>>([
    ["local", () => import("./local/driver.js")],
    ["adopted", () => import("./adopted.js")],
    ["ssh", () => import("./ssh/driver.js")],
    ["ec2", () => import("./ec2/driver.js")],
    ["kubernetes", () => import("./kubernetes/driver.js")],
]);

export async function loadDriver(node: NodeSpec, credentials: Credentials = {}): Promise<Driver> {
    const module: Partial<DriverModule> =
        (await BUILT_IN.get(node.driver)?.()) ??
        (createRequire(join(process.cwd(), "program"))(node.driver) as Partial<DriverModule>);
    if (!module.createDriver) throw new Error(`The driver module "${node.driver}" must export \`createDriver\`.`);
    return module.createDriver(node, credentials[node.credentials ?? node.id]);
}
