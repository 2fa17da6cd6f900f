import { expect, test } from "vitest";
import { lagOf } from "../../../backups/listing";
import { newName, parseName } from "../../../backups/names";

const origin = { slug: "main", stack: "project.prod", token: "0123456789abcdef0123456789abcdef", clusterId: "ab12" };
const schedule = { everyMinutes: 5, since: 0 };
const takenNowBy = (clusterId: string) => [parseName(newName({ ...origin, clusterId }, "scheduled"))!];

test("the timer of a cluster that was recovered does not hide that its successor's snapshots are overdue", () => {
    expect(lagOf(takenNowBy("ab12"), origin, schedule).isOverdue).toBe(false);
    expect(lagOf(takenNowBy("cd34"), origin, schedule).isOverdue).toBe(true);
});
