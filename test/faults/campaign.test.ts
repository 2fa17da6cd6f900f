import { describeCampaign } from "./campaign";
import { FAULTS } from "./faults";
import { PulumiOperator } from "./operators/pulumi";
import { PACKAGE_ACTIONS } from "./points";

describeCampaign("the package", {
    command: "test:faults -- campaign",
    createOperator: (context) => PulumiOperator.create(context),
    actions: PACKAGE_ACTIONS,
    faults: FAULTS,
    seeds: "0-395",
});
