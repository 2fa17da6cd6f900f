// How long a member takes to join on pods and on machines, against the local platform.
import type { Turns } from "../alone/turns";
import { measureOn } from "../support/alone";
import { judge, median, ROUNDS, spread } from "../support/report";

const EXTRA_SECONDS = { kubernetes: 4, vms: 2 };

const timeTurns = (platform: string): Turns[] =>
    Array.from({ length: ROUNDS }, () => measureOn(platform, "turns.ts") as Turns);

export function benchTurns(platform: keyof typeof EXTRA_SECONDS): void {
    const local = timeTurns("local").flatMap(({ seconds }) => seconds);
    const rounds = timeTurns(platform);
    const turns = rounds.flatMap(({ seconds }) => seconds);
    const [extra, limit] = [median(turns) - median(local), EXTRA_SECONDS[platform]];
    judge(
        `a member's turn on ${platform}: ${spread(turns)}, local ${spread(local)}: ${extra.toFixed(2)} s more (at most ${limit} s)`,
        extra <= limit,
    );
    if (platform !== "vms") return;
    const atOnce = Math.min(...rounds.map((round) => round.preparedAtOnce));
    const logins = Math.max(...rounds.map((round) => round.logins));
    judge(
        `${atOnce} of 4 machines are prepared at once, each on ${logins} SSH connection`,
        atOnce === 4 && logins === 1,
    );
}
