// A member's node. Its create prepares the node, Membership joins it to the cluster, and its delete erases it.
import { setTimeout as sleep } from "node:timers/promises";
import { Diagnosis, withCode } from "../../base/diagnosis";
import { reasonToKeep } from "../../planner/facts/guard";
import type { NodeSpec } from "../../spec/node-spec";
import { changed, known } from "../../spec/unknown";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { forceDelete } from "../words/overrides";
import { keepIdentity } from "../identity/kept";
import { eraseNode, forget, hasSuccessor, prepareNode, type NodeInputs } from "./node-driver";
import { epochOf, standingOf } from "../../planner/facts/epoch";
import { explainSuperseded } from "../words/rejected";

/** After a killed update, Pulumi may start this delete side by side with Membership's. */
const MEMBERSHIP_HEAD_START_MS = 3000;

export const member: Hooks<NodeInputs, NodeInputs> = {
    check(olds, news, run) {
        // Here and not in `diff`, which a refresh also calls on Members that are about to be deleted.
        const node = known<NodeSpec>(news.node);
        if (node && olds.identity) run.cluster(olds.identity).keptNodes.set(node.id, node);
        const identity = olds.identity ?? known(news.identity);
        if (identity) run.cluster(identity).learnCredentials(olds.credentials, known(news.credentials));
        return keepIdentity(olds, news);
    },

    diff(_id, olds, news, run) {
        run.cluster(olds.identity).earlierNodes.set(olds.node.id, olds.node);
        // A new node must replace this resource too, or Pulumi would delete the old node without asking `guard`.
        const node = known<NodeSpec>(news.node);
        if (node?.id !== olds.node.id) return { changes: true, replaces: ["node"] };
        // The driver of `hosts()` restarts a member whose client port has changed.
        if (changed(olds.node, node, node.driver === "ssh" ? ["peerUrl"] : ["peerUrl", "clientUrl"]).length > 0) {
            throw new Error(
                `The address of ${node.name} would change from ${olds.node.peerUrl} to ${node.peerUrl}, and a member ` +
                    "cannot move. Change the platform so that a node with a new address gets a new `id`.",
            );
        }
        return { changes: changed(olds, news, ["node", "version", "identity", "credentials"]).length > 0 };
    },

    async create(inputs, run) {
        if (inputs.identity.pki) run.leaves.makeAhead(inputs.identity.pki, inputs.node);
        await prepare(inputs, run);
        return { id: inputs.node.name, state: inputs };
    },

    async update(_id, olds, news, run) {
        // A new password or CA changes nothing on the node here, so one that is down must not hold it up.
        if (changed(olds, news, ["node", "version", "credentials"]).length > 0) await prepare(news, run);
        return news;
    },

    async delete(_id, stored, run) {
        const { node, identity } = stored;
        const { keptNodes, credentials } = run.cluster(identity);
        const state = { ...stored, credentials: { ...stored.credentials, ...credentials } };
        // In a process that has not seen the successor, the guard still refuses to erase a live member.
        if (keptNodes.has(node.id)) return;
        const hasLeft = async (): Promise<boolean> => run.unguarded.includes(node.name) || guard(state, run);
        await eraseNode(state, run, async () => (await hasLeft()) && !hasSuccessor(node, keptNodes));
    },
};

function prepare(inputs: NodeInputs, run: Run): Promise<void> {
    run.cluster(inputs.identity).keptNodes.set(inputs.node.id, inputs.node);
    return prepareNode(inputs, run);
}

/** Throws unless the node has provably left its cluster, or the cluster has ended. False if the node is not ours. */
async function guard({ node, identity, credentials }: NodeInputs, run: Run): Promise<boolean> {
    const memory = run.cluster(identity);
    if (memory.erasable.has(node.id)) return true;

    const { survey } = await import("../../reconciler/survey.js");
    // A node that cannot be reached leads to no quorum, so the members that stay are asked too.
    const target = { identity: memory.identity ?? identity, nodes: [...memory.keptNodes.values()] };
    const { observed } = await survey(target, { nodes: [node] }, run.context(credentials));
    const found = observed.nodes.find(({ id }) => id === node.id);
    if (found?.inspection === "foreign") {
        run.log("warning", `${node.name} was not erased, because another cluster now uses it.`);
        return false;
    }
    const standing = standingOf(observed, identity.claimant);
    // Deleting a local node deletes nothing else. On other platforms, Pulumi would go on to its pod or its machine.
    if (standing === "superseded" && node.driver !== "local")
        throw new Error(withCode("reclaimed", explainSuperseded(epochOf(observed).at(-1))));
    if (standing === "superseded" || (standing === "claiming" && found?.ticket)) return forget(node, run);
    const reason = reasonToKeep(observed, node.id);
    if (reason === undefined) return true;

    await Promise.race([memory.ended, sleep(MEMBERSHIP_HEAD_START_MS)]);
    if (memory.isEnding) await memory.ended;
    if (memory.erasable.has(node.id)) return true;
    throw new Diagnosis(
        "still-a-member",
        `Refusing to delete ${node.name}: ${reason}. Run \`pulumi up\` with no \`--target\`, which removes it from the ` +
            `cluster first. To delete it anyway, at the risk of the quorum, set ${forceDelete(node.name)}.`,
    );
}
