// How a proxy's container differs from a member's.
import type { types } from "@pulumi/kubernetes";
import { flagKey, MOUNTS, PORTS, TICKET_VOLUME } from "../../../../drivers/kubernetes/names";
import { PROXY_FLAGS, proxyArguments } from "../../../../etcd/config/proxy";

const variableOf = (flag: string): string => `FLAG_${flag.toUpperCase().replaceAll("-", "_")}`;

/** The kubelet reads the values from the ticket at each start, so they change with no new template. */
export function proxyContainer(
    ticket: string,
    env: types.input.core.v1.EnvVar[],
): Partial<types.input.core.v1.Container> {
    const references = Object.fromEntries(PROXY_FLAGS.map((flag) => [flag, `$(${variableOf(flag)})`]));
    const flags = PROXY_FLAGS.map((flag) => ({
        name: variableOf(flag),
        valueFrom: { secretKeyRef: { name: ticket, key: flagKey(flag) } },
    }));
    const listens = { tcpSocket: { port: "metrics" }, timeoutSeconds: 5 };
    return {
        command: ["/usr/local/bin/etcd", ...proxyArguments(references)],
        env: [...env, ...flags],
        ports: (["client", "metrics"] as const).map((name) => ({ name, containerPort: PORTS[name] })),
        volumeMounts: [{ name: TICKET_VOLUME, mountPath: MOUNTS.ticket, readOnly: true }],
        // A proxy opens its metrics port last. So these probes restart one that hangs at its start, but not one whose cluster has no quorum.
        startupProbe: { ...listens, periodSeconds: 1, failureThreshold: 30 },
        livenessProbe: { ...listens, periodSeconds: 10, failureThreshold: 6 },
        readinessProbe: {
            httpGet: { path: "/proxy/health", port: "metrics" },
            periodSeconds: 2,
            failureThreshold: 3,
            timeoutSeconds: 5,
        },
    };
}
