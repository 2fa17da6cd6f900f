// Keeps what the user adds to a pod clear of what the driver depends on. api-types.ts checks the shapes.
import { posix } from "node:path";
import * as v from "valibot";
import { CONTAINER, MOUNTS, VOLUME, TICKET_VOLUME } from "../../../../drivers/kubernetes/names";
import { isRecord, listOf, must, oneOf, optional, refusing, text, type Schema } from "../../../../spec/checks";
import { known } from "../../../../spec/unknown";
import { PROBE_HANDLERS } from "./overlay";
import type { PodArgs } from "./template";

const MISSING = "is missing. Pass it.";

/** An object with at least these fields. */
function having(required: Record<string, Schema>, others: Record<string, Schema> = {}): Schema {
    const entries = [
        ...Object.entries(required).map(([name, schema]) => [name, v.nonOptional(optional(schema), MISSING)] as const),
        ...Object.entries(others).map(([name, schema]) => [name, optional(schema)] as const),
    ];
    return v.pipe(
        must<Record<string, unknown>>(isRecord, "an object"),
        v.looseObject(Object.fromEntries(entries), MISSING),
    );
}

const ours = (cure: string): Schema => v.never(`is set by the package. ${cure}`);
const forEveryPod = (argument: string): Schema =>
    v.never(`must be the same in every pod. Use the argument \`${argument}\`.`);
const name = text(/./, "a name");
const isWithin = (path: string, folder: string): boolean => !/^\.\.(\/|$)/.test(posix.relative(folder, path));

export const ENV = listOf(
    having({
        name: refusing(name, (given) => {
            if (given.startsWith("FLAG_"))
                return `is "${given}", and the package uses the names that begin with FLAG_. Remove it.`;
            // etcd ignores its variables when it has a configuration file.
            return (
                /^ETCD_(?!UNSUPPORTED_ARCH$|CLIENT_DEBUG$)/.test(given) &&
                `is "${given}", which etcd would ignore. Put the option in \`settings\`.`
            );
        }),
    }),
);

export const VOLUMES = listOf(
    having({
        name: refusing(
            text(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "up to 63 lower-case letters, digits and dashes"),
            (given) =>
                [VOLUME, TICKET_VOLUME].includes(given) &&
                `is "${given}", as one of the package's volumes is. Pass another name.`,
        ),
    }),
);

export const VOLUME_MOUNTS = listOf(
    having({
        name,
        mountPath: refusing(text(/^\//, "an absolute path"), (path) => {
            const taken = Object.values(MOUNTS).find((folder) => isWithin(path, folder) || isWithin(folder, path));
            return taken && `is "${path}", which overlaps etcd's ${taken}. Pass another path.`;
        }),
    }),
);

export const CONSTRAINTS = listOf(
    having({
        maxSkew: must((value) => Number(value) >= 1, "1 or more"),
        topologyKey: name,
        whenUnsatisfiable: oneOf("DoNotSchedule", "ScheduleAnyway"),
    }),
);

const ETCD_CONTAINER = having(
    {},
    {
        image: ours("Use `image` and `version`."),
        command: ours("Put etcd's options in `settings`."),
        args: ours("Put etcd's options in `settings`."),
        ports: ours("Remove it."),
        readinessProbe: having(
            {},
            Object.fromEntries(
                PROBE_HANDLERS.map((each) => [
                    each,
                    ours("It keeps clients from learners. Change only the probe's timing."),
                ]),
            ),
        ),
        terminationMessagePolicy: ours("Remove it."),
        env: ENV,
        volumeMounts: VOLUME_MOUNTS,
    },
);
const OTHER_CONTAINER = refusing(
    having({
        name: refusing(
            name,
            (given) => given === CONTAINER && `is "${CONTAINER}", as the package's container is. Pass another name.`,
        ),
    }),
    (given) =>
        isRecord(given) &&
        given.image === undefined &&
        `has no \`image\`. Pass one. To change etcd's own container, call it "${CONTAINER}".`,
);

export const POD_SPEC = having(
    {},
    {
        containers: listOf(
            v.lazy((given) => {
                const isEtcd = isRecord(given) && (known(given.name) ?? CONTAINER) === CONTAINER;
                return isEtcd ? v.pipe(having({ name }), ETCD_CONTAINER) : OTHER_CONTAINER;
            }),
        ),
        initContainers: listOf(OTHER_CONTAINER),
        volumes: VOLUMES,
        restartPolicy: ours("Remove it."),
        enableServiceLinks: ours("Remove it."),
        activeDeadlineSeconds: v.never("is not allowed in a StatefulSet. Remove it."),
        topologySpreadConstraints: v.never(
            "would not count the members. Use the argument `topologySpreadConstraints`.",
        ),
        nodeName: v.never("would put every member on one host. Use `nodeSelector` or `affinity`."),
        affinity: v.never("would replace the rules that spread the members. Use the argument `affinity`."),
        securityContext: forEveryPod("securityContext"),
        serviceAccountName: forEveryPod("serviceAccountName"),
        serviceAccount: forEveryPod("serviceAccountName"),
    },
);

/** The API server would take the StatefulSet, and refuse only its pod. */
export function checkMounts(args: PodArgs, isProxy: boolean): PodArgs {
    const { containers = [], initContainers = [], volumes = [] } = args.podSpec ?? {};
    const added = [...(args.volumes ?? []), ...volumes].map((volume) => volume.name);
    const names = [...added, TICKET_VOLUME, ...(isProxy ? [] : [VOLUME])];
    const mounts = [args, ...containers, ...initContainers].flatMap(({ volumeMounts = [] }) => volumeMounts);
    const stray = mounts.find((mount) => !names.includes(mount.name));
    if (!stray) return args;
    throw new Error(`\`volumeMounts\` names the volume "${stray.name}", which the pod lacks. Add it to \`volumes\`.`);
}
