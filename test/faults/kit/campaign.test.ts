import { describeCampaign } from "../campaign";
import { KIT_ACTIONS } from "../points";
import { KIT_FAULTS } from "./faults";
import { KitOperator } from "./operator";

describeCampaign("from a kit", {
    command: "test:faults:kit",
    createOperator: KitOperator.create,
    actions: KIT_ACTIONS,
    faults: KIT_FAULTS,
    seeds: "1000-2999",
});
