// Keeps the present kit in the backup store, encrypted. It has no `delete`: the kit outlives the stack.
import { kitLocationExists, saveKit } from "../../backups/kits";
import { Diagnosis } from "../../base/diagnosis";
import { messageOf } from "../../base/errors";
import { digestOf } from "../../base/json";
import { formatKit, type Kit } from "../../spec/kit";
import { known } from "../../spec/unknown";
import { kitOf, type KitParts } from "../cluster/kit-of-state";
import type { MembershipState } from "../cluster/membership-state";
import type { Hooks } from "../host/hooks";
import type { Run } from "../host/run";
import { SKIP_BACKUP } from "../words/overrides";

export interface KitCopyInputs {
    /** It resolves once Membership has run. */
    token: string;
    parts: KitParts;
}

export interface KitCopyState {
    /** Both are unset while the present kit is not in the store. */
    digest?: string;
    location?: string;
}

export const kitCopy: Hooks<KitCopyInputs, KitCopyState> = {
    async diff(_id, { digest, location }, news, run) {
        const inputs = known(news as KitCopyInputs);
        if (!inputs) return { changes: true };
        const kit = presentKit(inputs, run);
        // A refresh has no program, and a targeted run may have left Membership out.
        if (!kit?.spec.backup) return { changes: false };
        if (!location || digest !== digestOfKit(kit)) return { changes: true };
        // Membership reports a store that cannot be listed.
        return { changes: !(await kitLocationExists(kit.spec.backup, location).catch(() => true)) };
    },
    create: async (inputs, run) => ({ id: "kit", state: await save(inputs, run) }),
    update: (_id, _olds, news, run) => save(news, run),
};

function presentKit({ token, parts }: KitCopyInputs, run: Run): Kit | undefined {
    const { membership } = run.cluster({ token });
    if (!membership || !run.cluster({ token }).programHasRun) return undefined;
    const [id, state] = [membership.id, membership.state as MembershipState];
    return kitOf(id, state, { ...parts, credentials: { ...parts.credentials, ...state.credentials } });
}

/** The kit holds long random keys, so its digest gives nothing away. */
const digestOfKit = (kit: Kit): string => digestOf({ ...kit, savedAt: undefined });

async function save(inputs: KitCopyInputs, run: Run): Promise<KitCopyState> {
    const kit = presentKit(inputs, run);
    const backup = kit?.spec.backup;
    if (!kit || !backup?.kitTo || run.skipBackup) {
        const cause = run.skipBackup ? `${SKIP_BACKUP} is set` : "this run has left the cluster out";
        run.log("warning", `The kit was not saved, since ${cause}. The next \`pulumi up\` saves it.`);
        return {};
    }
    const { slug, stack, identity } = kit.spec;
    const origin = { slug, stack, token: identity.token, clusterId: kit.status.clusterId ?? "0" };
    const warn = run.warner();
    const location = await saveKit(formatKit(kit), { ...backup, kitTo: backup.kitTo }, origin, warn).catch(
        (error: unknown) => {
            throw new Diagnosis(
                "unusable-store",
                `The kit was not saved: ${messageOf(error)}. The cluster itself is not affected. Fix that, and run \`pulumi up\`.`,
            );
        },
    );
    run.log("info", `Saved the kit as ${location}`);
    return { digest: digestOfKit(kit), location };
}
