import { minorOf } from "../../base/versions";
import type { ObservedNode } from "../types";

/** The version that answered, or else the one that it was last started for. */
export const versionOf = (node: ObservedNode): string => node.version ?? node.ticket?.version ?? "";
export const minorOn = (node: ObservedNode): number => minorOf(versionOf(node));
