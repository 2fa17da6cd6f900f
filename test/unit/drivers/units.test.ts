import { expect, test } from "vitest";
import { digestOf } from "../../../base/json";
import { unitsOf } from "../../../drivers/ssh/installed/node";
import { pathsOf } from "../../../drivers/ssh/paths";

// A machine whose unit differs from this text counts as edited, and its member is restarted.
test("the units have the text that every release has installed", () => {
    const paths = pathsOf("https://10.0.0.1:2380", "/var/lib");
    const units = [unitsOf({ paths }), unitsOf({ paths, device: "/dev/sdf" }), unitsOf({ paths }, { namespace: "$a" })];
    expect(digestOf(units)).toMatchInlineSnapshot(`"e0d5218e6d1a75ee"`);
});
