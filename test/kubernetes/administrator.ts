import { readFileSync } from "node:fs";
import { admin } from "../support/platforms/kubectl";
import type { PodStack } from "../support/platforms/pod-stack";

/** For a test that needs more than the documented Role, which is for one namespace that exists. */
export function logInAsAdministrator(stack: PodStack) {
    const file = JSON.parse(readFileSync(stack.kubeconfig, "utf8"));
    stack.write(
        "my kubeconfig",
        JSON.stringify({ ...file, users: [{ name: "deployer", user: admin.selection.user }] }),
    );
}
