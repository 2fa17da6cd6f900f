import { expect, test } from "vitest";
import { parseArguments } from "../../../spec/arguments";

const RECIPIENT = `age1${"q".repeat(58)}`;
const restoreOf = (at: unknown) => parseArguments({ restore: { at } }).restore!;
const recipientsOf = (encryptTo: unknown) =>
    parseArguments({ backup: { directory: "/b", encryptTo } }).backup!.encryptTo;

test("one moment is one request however it is typed, and another moment is another", () => {
    const times = [
        "2027-01-14T09:30:00Z",
        " 2027-01-14 09:30 UTC\n",
        "2027-01-14t10:30:00.000+01:00",
        "2027-01-14 04:30:00 -0500",
    ];
    expect(new Set(times.map((time) => JSON.stringify(restoreOf(time)))).size).toBe(1);
    expect(restoreOf("1042")).toEqual(restoreOf(1042));
    expect(new Set([times[0], 1042, 1043, "Latest"].map((at) => restoreOf(at).key)).size).toBe(4);
});

test.for([
    "2027-01-14 09:30",
    "2027-01-14",
    "2027-02-30T09:30Z",
    "2027-01-14T25:00Z",
    "yesterday",
    "",
    0,
    1.5,
    "9".repeat(20),
])("the moment %j is refused", (at) => expect(() => restoreOf(at)).toThrow(/`restore.at` .*Pass a time with its zone/));

test("recipients are taken alone, as a list, or as the text of their file", () => {
    for (const given of [RECIPIENT, [RECIPIENT], `\ufeff# ops\r\n${RECIPIENT}\r\n\r\n`, `${RECIPIENT}, ${RECIPIENT}`])
        expect(recipientsOf(given)).toEqual([RECIPIENT]);
});

test.for([
    [`# public key: ${RECIPIENT}\nAGE-SECRET-KEY-1MARKER`, "holds a private key"],
    ["ssh-ed25519 MARKER", "holds an SSH key"],
    ["keys/MARKER.txt", "not an age recipient"],
    ["", "is empty"],
    [[], "is empty"],
    [[1], "is not text"],
] as const)("the recipients %j are refused, and not quoted", ([given, cause]) => {
    expect(() => recipientsOf(given)).toThrow(new RegExp(`^\`backup.encryptTo\`(?!.*MARKER).*${cause}`));
});

test("a private key in place of its path is refused, and not quoted", () => {
    const restore = { at: 1, identity: "AGE-SECRET-KEY-1MARKER" };
    expect(() => parseArguments({ restore })).toThrow(/^`restore.identity` holds a private key(?!.*MARKER)/);
});
