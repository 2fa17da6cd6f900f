import { expect, test } from "vitest";
import type { Observed } from "../../../planner/types";
import { crowdingOf } from "../../../reconciler/report/spread";

/** Each word is a voter's host and zone, or a learner's if it ends in "?". */
function warningFor(places: string) {
    const nodes = places.split(" ").map((word, index) => {
        const [host, zone] = word.replace("?", "").split("/");
        return { id: `${index}`, name: `m${index}`, location: { host, zone }, isLearner: word.endsWith("?") };
    });
    const members = nodes.map(({ id, isLearner }) => ({ node: id, isLearner }));
    return crowdingOf({ nodes, quorum: { members } } as Observed)[0];
}

test.for([
    ["h1/a h1/a h2/b", "the host h1 would cost the quorum, since it has 2 of the 3 voters: m0, m1."],
    ["h1/a h2/b h3/b", "the zone b would cost the quorum, since it has 2 of the 3 voters: m1, m2."],
    ["h1/a h2/a h3/b h4/c", "the zone a would cost the quorum, since it has 2 of the 4 voters"],
])("%s is warned of", ([places, words]) => {
    expect(warningFor(places)).toContain(words);
});

test.for(["h1/a h2/b h3/c", "h1 h2 h3", "h1/a h2/a h3/b h4/b h5/c", "h1/a h2/b h3/c h1/a?", "h1/a h1/a"])(
    "%s is not",
    (places) => {
        expect(warningFor(places)).toBeUndefined();
    },
);
