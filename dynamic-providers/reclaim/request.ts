// What passes between a program with `reclaim` and the hooks.
import { Diagnosis } from "../../base/diagnosis";
import type { Kit } from "../../spec/kit";
import type { NodeSpec } from "../../spec/node-spec";
import type { Labels } from "../access/declared";

/** The kit, and what the program says of the cluster besides the inputs of Release. */
export interface ReclaimRequest {
    kit: Kit;
    /** From `stackLabelOf`. */
    stack: string;
    slug: string;
    size: number;
    tls: boolean;
    hasRestore: boolean;
    replace: string[];
    labels: Labels;
}

/** What Release has found, and stores. */
export interface Reclaimed {
    /** This stack has yet to take the cluster. */
    isPending: boolean;
    /** How many stacks had reclaimed the cluster by then. */
    epoch: number;
    /** Its members and its proxies. Empty once the cluster is taken, since later nodes must get new names. */
    nodes: NodeSpec[];
}

export const SETTLED: Reclaimed = { isPending: false, epoch: 0, nodes: [] };

/** A node's name is the label of its slot and a random part. */
export const labelOf = (name: string): string => name.replace(/-[^-]*$/, "");

export const nodeLabelled = (nodes: NodeSpec[], label: string): NodeSpec | undefined =>
    nodes.find(({ name }) => labelOf(name) === label);

export const mismatch = (facts: string[]): Diagnosis =>
    new Diagnosis(
        "reclaim-mismatch",
        [
            "`reclaim` has a kit of a cluster that this program does not describe. Nothing was changed.",
            ...facts.map((fact) => `  ${fact}.`),
            "Pass this cluster's own kit, and write the program as it last ran. You can change it once the cluster is reclaimed.",
        ].join("\n"),
    );
