import * as pulumi from "@pulumi/pulumi";
import { logOf } from "../../drivers/keeper/local-files";
import type { LocalHomeState } from "../../dynamic-providers/keeper/home";
import { declareDynamic } from "../dynamic-resource";
import { whenMade } from "../outputs";
import { declareInstall, metricsUrlOf, type KeeperHosting } from "./hosting";

export function onThisMachine(dataDir: pulumi.Output<string | undefined>): KeeperHosting {
    return {
        bundle: "local",
        timeout: "start",
        takes: ["metricsHost"],
        declare(job) {
            const props = { dataDir, folder: undefined, port: undefined, reservation: undefined };
            const { folder, port } = declareDynamic<LocalHomeState>("LocalKeeperHome", job.name, props, job.opts);
            const metrics = pulumi
                .all([job.given, port])
                .apply(([{ metricsHost = "127.0.0.1", metricsPort }, free]) => ({
                    host: metricsHost,
                    port: metricsPort ?? free,
                }));
            return {
                install: declareInstall(job, { folder }, { metrics }),
                metricsUrl: metrics.apply(({ host, port: chosen }) => metricsUrlOf(host, chosen)),
                logLocation: whenMade(folder, logOf),
            };
        },
    };
}
