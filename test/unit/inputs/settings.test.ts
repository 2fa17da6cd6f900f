import { describe, expect, test } from "vitest";
import { parseArguments, parseOpenState } from "../../../spec/arguments";
import { UNKNOWN } from "../../../spec/unknown";
import { FATAL, HARMLESS, MISREAD } from "../../support/checks/setting-cases";

describe("a setting is refused at preview if etcd", () => {
    test.for(FATAL)("would not start with it: %s %j", ([version, settings, said]) => {
        expect(() => parseArguments({ version, settings })).toThrow(said);
    });

    test.for(MISREAD)("would ignore it, or take it in another sense: %s %j", ([version, settings, said]) => {
        expect(() => parseOpenState({ version, settings })).toThrow(said);
    });
});

test.for(HARMLESS)("a setting that etcd takes as it is meant passes: %s %j", ([version, settings]) => {
    expect(parseArguments({ version, settings }).settings).toHaveProperty([Object.keys(settings)[0]]);
});

test.for<[string, unknown, string, string]>([
    ["experimental-stop-grpc-service-on-defrag", true, "3.5.13", "3.5.14"],
    ["experimental-snapshot-catchup-entries", 10, "3.5.13", "3.5.14"],
    ["experimental-snapshot-catch-up-entries", 10, "3.5.13", "3.5.14"],
    ["experimental-compaction-sleep-interval", "1s", "3.5.15", "3.5.16"],
    ["v2-deprecation", "write-only-skip-check", "3.5.31", "3.5.32"],
    ["v2-deprecation", "write-only-skip-check", "3.6.12", "3.6.13"],
])("%s: %s needs the patch that brought it (not %s, but %s)", ([name, value, before, first]) => {
    const on = (version: string) => () => parseArguments({ version, settings: { [name]: value } });
    expect(on(before)).toThrow(`Set \`version\` to ${first} or later`);
    expect(on(first)).not.toThrow();
    expect(on(UNKNOWN)).not.toThrow();
});

test("settings are checked against each other only once all are known", () => {
    const settings = { "auto-compaction-mode": "revision", "auto-compaction-retention": UNKNOWN };
    expect(() => parseArguments({ settings })).not.toThrow();
});
