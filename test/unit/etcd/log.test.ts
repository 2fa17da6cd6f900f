import { expect, test } from "vitest";
import { summarizeLog } from "../../../etcd/log";

test("a log's summary keeps the cause and the last time of each line, and drops stacks and repeats", () => {
    const log = [
        '{"level":"warn","ts":"2026-01-02T03:04:05Z","msg":"slow"}',
        '{"level":"warn","ts":"2026-01-02T03:04:06Z","msg":"slow"}',
        '{"level":"fatal","msg":"discovery failed","error":"member count is unequal","stacktrace":"x"}',
        "panic: tocommit(9) is out of range",
        "",
        "goroutine 1 [running]:",
        "go.etcd.io/raft/v3.(*raftLog).commitTo(0xc0, 0x9)",
        "\tgo.etcd.io/raft/v3/log.go:324 +0xf3",
    ];
    expect(summarizeLog(log.join("\n"))).toEqual([
        "2026-01-02T03:04:06Z warn: slow",
        "fatal: discovery failed: member count is unequal",
        "panic: tocommit(9) is out of range",
    ]);
});
