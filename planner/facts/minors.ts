import type { ObservedNode } from "../types";

export const minorOf = (version: string): number => Number(version.split(".")[1]);
export const patchOf = (version: string): number => Number(version.split(".")[2]);

/** The version that answered, or else the one that it was last started for. */
export const versionOf = (node: ObservedNode): string => node.version ?? node.ticket?.version ?? "";
export const minorOn = (node: ObservedNode): number => minorOf(versionOf(node));
