import { minorOf } from "../../base/versions";
import type { ObservedNode } from "../observed";

/** The version that the node answered with, or else the one in its ticket. */
export const versionOf = (node: ObservedNode): string => node.version ?? node.ticket?.version ?? "";
export const minorOn = (node: ObservedNode): number => minorOf(versionOf(node));
