import { describeCampaign } from "../campaign";
import { PulumiOperator } from "../operators/pulumi";
import { REMOTE_ACTIONS } from "../points";
import { PodBed } from "./bed";
import { POD_FAULTS } from "./faults";

describeCampaign("pods", {
    command: "test:faults:kubernetes",
    createOperator: (context) => PulumiOperator.create(context, PodBed.create),
    actions: REMOTE_ACTIONS,
    faults: POD_FAULTS,
    seeds: "0-104",
});
