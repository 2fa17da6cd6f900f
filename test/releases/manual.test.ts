import { expect, test } from "vitest";
import { blocksOfManual, expectToCompile } from "../support/docs";
import { RELEASES } from "./upgrade";

test.for(RELEASES)(
    "the programs in the manual of $commit compile against the present package",
    ({ folder }, context) => {
        const programs = blocksOfManual(folder).filter(({ language }) => ["ts", "js"].includes(language));
        expect(programs.length).toBeGreaterThan(10);
        expectToCompile(context, programs);
    },
);
