import { describeCampaign } from "../campaign";
import { PulumiOperator } from "../operators/pulumi";
import { REMOTE_ACTIONS } from "../points";
import { MachineBed } from "./bed";
import { MACHINE_FAULTS } from "./faults";

describeCampaign("machines", {
    command: "test:faults:vms",
    createOperator: (context) => PulumiOperator.create(context, MachineBed.create),
    actions: REMOTE_ACTIONS,
    faults: MACHINE_FAULTS,
    seeds: "0-104",
});
