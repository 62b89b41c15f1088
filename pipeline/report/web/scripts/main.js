// Starts each part of the page. They are redrawn in this order.

import { startAttention } from "report/attention.js";
import { data } from "report/data.js";
import { startExports } from "report/exports.js";
import { pageWith, startFinder } from "report/finder.js";
import { startLegends } from "report/legends.js";
import { startPickers } from "report/picker.js";
import { measureBar } from "report/place.js";
import { startSteps } from "report/steps.js";
import { startSwitches } from "report/switches.js";
import { startTheme } from "report/theme.js";
import { startView, watch } from "report/view.js";
import { showWideTables, startWideTables } from "report/wide-tables.js";

startTheme();
startLegends();
startExports();
startWideTables();
// A workspace that only describes pictures has no bar and no live figures.
if (data.start) {
  startSwitches();
  startPickers();
  startAttention();
  startSteps();
  startFinder();
  watch(["policy"], showWideTables);
  measureBar();
  startView(pageWith);
} else {
  showWideTables();
  document.body.ariaBusy = false;
}
