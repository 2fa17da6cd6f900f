import type * as pulumi from "@pulumi/pulumi";
import type { TagState } from "../../dynamic-providers/platforms/tag";
import { declareDynamic } from "../dynamic-resource";
import { slugOf } from "../names";

/** A random name, which is unknown until it is created. Each `purpose` has its own, since a cluster may move between platforms. */
export function declareTag(name: string, purpose: string, opts: pulumi.CustomResourceOptions): pulumi.Output<string> {
    return declareDynamic<TagState>("Tag", `${name}-${purpose}`, { prefix: slugOf(name), tag: undefined }, opts).tag;
}
