// Checks what the API server would refuse only when a pod is made, or with a message that names no argument.
import * as pulumi from "@pulumi/pulumi";
import { LIMITS } from "../../../base/limits";
import { bytesOf } from "../../../drivers/kubernetes/quantity";
import {
    between,
    fields,
    flag,
    isRecord,
    listOf,
    mapOf,
    must,
    oneOf,
    plain,
    text,
    type Schema,
    optional,
    parse,
    refuseUnknownArguments,
} from "../../../spec/checks";
import { checkedInput, checkedOn } from "../../refusal";
import { plainArguments, plainPart } from "../../plain-data";
import { outputOf } from "../../outputs";
import type { KubernetesArgs } from "./args";
import { CONSTRAINTS, ENV, POD_SPEC, VOLUME_MOUNTS, VOLUMES } from "./pod/check-additions";
import { API_TYPES, schemaOfApiType } from "./api-types";

const LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
const DNS_NAME = new RegExp(`^${LABEL}(\\.${LABEL})*$`);

const quantity = (example: string): Schema =>
    must(
        (value) => typeof value === "string" && bytesOf(value) !== undefined,
        `a quantity as text, such as "${example}"`,
    );
const anyText = text(/^/, "text", LIMITS.documentCharacters);
export const objectName = text(DNS_NAME, "a Kubernetes name: lower-case letters, digits, dashes and dots");
const labels = mapOf(
    text(/^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/, "up to 63 letters, digits, dashes, dots and underscores"),
);

const resources = fields({ requests: mapOf(quantity("512Mi")), limits: mapOf(quantity("512Mi")) });
const id = between(0, 2 ** 31 - 1);
const profile = fields({ type: oneOf("RuntimeDefault", "Localhost", "Unconfined"), localhostProfile: anyText }, [
    "type",
]);

export const CHECKS: Record<keyof KubernetesArgs, Schema> = {
    namespace: text(new RegExp(`^${LABEL}$`), "a namespace's name: lower-case letters, digits and dashes"),
    image: fields({
        repository: text(
            /^([\w.-]+(:\d+)?\/)?[a-z0-9]+([-._/]+[a-z0-9]+)*$/,
            "a repository with no tag, since `version` is the tag",
        ),
        digest: text(/^sha256:[0-9a-f]{64}$/, '"sha256:" and 64 hex digits'),
        pullSecrets: listOf(objectName),
    }),
    helperImage: text(/^\w[\w./:@-]*$/, "an image's name, with its tag or digest"),
    storage: fields({
        className: objectName,
        // "10m" is a valid quantity, of a hundredth of a byte.
        size: must(
            (size) => typeof size === "string" && (bytesOf(size) ?? 0) >= 2 ** 28,
            'at least "256Mi", such as "10Gi"',
        ),
        retain: flag,
    }),
    resources,
    helperResources: resources,
    securityContext: fields({
        runAsUser: id,
        runAsGroup: id,
        fsGroup: id,
        supplementalGroups: listOf(id),
        runAsNonRoot: flag,
        fsGroupChangePolicy: oneOf("OnRootMismatch", "Always"),
        supplementalGroupsPolicy: oneOf("Merge", "Strict"),
        seLinuxChangePolicy: oneOf("MountOption", "Recursive"),
        seLinuxOptions: fields({ user: anyText, role: anyText, type: anyText, level: anyText }),
        seccompProfile: profile,
        appArmorProfile: profile,
        sysctls: listOf(fields({ name: anyText, value: anyText }, ["name", "value"])),
    }),
    nodeSelector: labels,
    tolerations: listOf(must(isRecord, "a toleration")),
    priorityClassName: objectName,
    spread: oneOf("preferred", "required"),
    zones: oneOf("preferred", "required"),
    topologySpreadConstraints: CONSTRAINTS,
    affinity: must(isRecord, "an object"),
    serviceAccountName: objectName,
    env: ENV,
    volumes: VOLUMES,
    volumeMounts: VOLUME_MOUNTS,
    podSpec: POD_SPEC,
    networkPolicy: plain(must(isRecord, "an object, which may be empty")),
    labels,
    annotations: mapOf(anyText),
    clusterDomain: text(DNS_NAME, 'a domain with no final dot, such as "cluster.local"'),
    clientService: fields({ type: oneOf("ClusterIP", "NodePort", "LoadBalancer"), annotations: mapOf(anyText) }),
    podMonitor: plain(fields({ labels, interval: text(/^(\d+(ms|[smh]))+$/, 'a duration such as "30s"') })),
};

/** Before 3.5.19 a learner passes `/readyz`, so the client Service would send it clients. */
export function checkPodVersion(version: string): string {
    if (!/^3\.5\.1[0-8]$/.test(version)) return version;
    throw new Error(`\`version\` is ${version}, and pods need 3.5.19 or later. Use a later one.`);
}

export type Checked = { [Key in keyof KubernetesArgs]-?: pulumi.Output<pulumi.Unwrap<KubernetesArgs[Key]>> };

/** Each argument stays an Output of its own, so that one that a preview cannot know does not hide the others. */
export function checkedArguments(args: KubernetesArgs, parent: pulumi.Resource | undefined): Checked {
    const names = Object.keys(CHECKS) as (keyof KubernetesArgs)[];
    checkedOn(parent, () => {
        refuseUnknownArguments("kubernetes()", args, names);
        parse(fields(CHECKS), plainArguments(args, names));
    });
    const entries = names.map((name) => {
        const [type, given] = [API_TYPES[name], checkedInput(parent, CHECKS[name], args[name], name)];
        if (!type || args[name] === undefined) return [name, given];
        // The schema is wrapped in a function, because `pulumi.output` deep-copies objects.
        const schema = outputOf(schemaOfApiType(type).then((loaded) => () => optional(loaded)));
        const check = (value: unknown): pulumi.Output<unknown> =>
            pulumi.all([schema, [value]]).apply(([of, [known]]) => checkedOn(parent, () => parse(of(), known, name)));
        // A preview may know only the plain part.
        return [name, pulumi.all([given, check(given), check(plainPart(args[name]))]).apply(([value]) => value)];
    });
    return Object.fromEntries(entries) as Checked;
}
