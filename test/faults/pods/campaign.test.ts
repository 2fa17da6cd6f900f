import { describeCampaign } from "../campaign";
import { REMOTE_ACTIONS } from "../points";
import { PodBed } from "./bed";
import { POD_FAULTS } from "./faults";

describeCampaign("pods", {
    script: "test:faults:kubernetes",
    createBed: PodBed.create,
    actions: REMOTE_ACTIONS,
    faults: POD_FAULTS,
    laps: 1,
});
