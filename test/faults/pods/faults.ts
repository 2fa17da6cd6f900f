import { join } from "node:path";
import type { KubernetesObject } from "@kubernetes/client-node";
import { majority } from "../../../planner/view";
import { admin, kubectl } from "../../support/platforms/kubectl";
import { until } from "../../support/system/waiting";
import { drop } from "../bed/firewall";
import { membershipOf } from "../bed/nodes";
import { faultsNamed } from "../faults";
import { losingData, ON_ANY_MEMBER, onEachRole, type Harm } from "../harms";
import type { Fault, Trial } from "../trial";
import type { PodBed } from "./bed";
import type { PodNode } from "./node";

const bedOf = ({ bed }: Trial) => bed as PodBed;

/** Kubernetes may have made another of that name by then. */
const gone = (path: string, { metadata }: KubernetesObject) =>
    until(`${path} has gone`, async () => (await admin.get<KubernetesObject>(path))?.metadata!.uid !== metadata!.uid);

/** Asks as a drain does. Returns false if the PodDisruptionBudget refuses. */
async function askToEvict({ stack }: PodBed, { podPath, name }: PodNode) {
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: `${name}-0` } };
    stack.write("eviction.json", JSON.stringify(eviction));
    return kubectl("create", "--raw", `${podPath}/eviction`, "-f", join(stack.folder, "eviction.json")).then(
        () => true,
        (error: Error) => (error.message.includes("disruption budget") ? false : Promise.reject(error)),
    );
}

const evict: Harm<PodNode> = async ({ node }, trial) => {
    const { voters = [] } = (await membershipOf(trial.bed)) ?? {};
    // No budget can know of a voter that has just failed, until its probe does.
    const counts = async (voter?: PodNode) => voter && (voter.looksReady || (await voter.answers()));
    const counted = await Promise.all(
        voters.map(async ({ node }) => ((await counts(node as PodNode)) ? node!.id : [])),
    );
    const up = counted.flat();
    if (await askToEvict(bedOf(trial), node)) {
        trial.note("the budget allows it");
        if (up.includes(node.id) && up.length - 1 < majority(voters.length))
            trial.violations.push(`the eviction of ${node.id} left ${up.length - 1} of ${voters.length} voters`);
    } else {
        // A host that is short of memory does not ask.
        trial.note("the budget refuses it, so the pod is deleted");
        await admin.delete(node.podPath);
    }
    await gone(node.podPath, node.objects.pod!);
};

const loseClaim = losingData<PodNode>(async ({ claimPath, podPath, objects }) => {
    // A claim outlasts its deletion for as long as a pod uses it.
    await admin.delete(claimPath);
    await admin.delete(podPath);
    await gone(claimPath, objects.claim!);
});

/** Their order gives the seeds their meaning. */
export const POD_FAULTS: Record<string, Fault> = {
    ...onEachRole("evict", evict, ({ objects }) => objects.pod),
    ...faultsNamed("kill -9 of the CLI", "kill -9 of the provider"),
    ...onEachRole("delete the claim of", loseClaim, ({ objects }) => objects.claim),
    ...ON_ANY_MEMBER,
    "an API server that stops": {
        async strike(trial) {
            const { relay } = bedOf(trial);
            relay.cut();
            return () => relay.mend();
        },
    },
    "an API server that hangs": {
        async strike(trial) {
            const { relayPort } = bedOf(trial);
            return drop(`ip daddr 127.0.0.1 tcp dport ${relayPort}`, `ip saddr 127.0.0.1 tcp sport ${relayPort}`);
        },
    },
    ...faultsNamed("a dropped call or reply", "the program reverted"),
};
