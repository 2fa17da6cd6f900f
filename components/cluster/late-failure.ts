// With one voter down, Membership lets the resources after it be made, and leaves it to the program to fail the run.
import type * as pulumi from "@pulumi/pulumi";
import type { LateFailure } from "../../dynamic-providers/cluster/membership-state";
import { checkedOn } from "../refusal";

/** After such an error Pulumi finishes the program's creates and updates, deletes nothing, and ends red. */
export function failLate(
    membership: pulumi.Resource,
    failure: pulumi.Output<LateFailure | undefined>,
    runId: string,
): void {
    failure.apply((known) => {
        checkedOn(membership, () => {
            if (known?.runId === runId) throw new Error(known.message);
        });
    });
}
