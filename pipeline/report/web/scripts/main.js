// Starts each part of the page. They are redrawn in this order.

import { startAttention } from "report/attention.js";
import { data } from "report/data.js";
import { startExports } from "report/exports.js";
import { startFinder } from "report/finder.js";
import { startLegends } from "report/legends.js";
import { startPickers } from "report/picker.js";
import { measureBar } from "report/place.js";
import { startSteps } from "report/steps.js";
import { startSwitches } from "report/switches.js";
import { startTheme } from "report/theme.js";
import { startView } from "report/view.js";

startTheme();
startLegends();
startExports();
// A workspace that only describes pictures has no bar and no live figures.
if (data.start) {
  startSwitches();
  startPickers();
  startAttention();
  startSteps();
  startFinder();
  measureBar();
  startView();
} else {
  document.body.ariaBusy = false;
}
