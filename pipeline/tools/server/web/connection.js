// Asking the server, and noticing when it has stopped, hangs or is back.

import { byId } from "./dom.js";

export const PATIENCE = 5000; // milliseconds, after which no answer counts as none
export const RETRY = 1000;
export const SILENT = "The server does not answer. This page keeps trying, and goes on when it is back.";
const BUSY_OR_AWAY = [408, 502, 503, 504]; // also from a proxy

export const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));

// Asks until the server answers or refuses. Gives null once the answer is no longer wanted.
export async function insist(address, options, isWanted) {
  while (isWanted()) {
    try {
      const response = await fetch(address, options);
      if (!BUSY_OR_AWAY.includes(response.status)) {
        const body = await response.blob();
        return isWanted() ? { ok: response.ok, status: response.status, body } : null;
      }
    } catch {
      // `watch` tells the user.
    }
    await sleep(RETRY);
  }
  return null;
}

// Calls back with what the server offers: at first, and whenever it has restarted with other models.
export async function watch(onOffer) {
  for (let known; ; await sleep(2 * RETRY)) {
    const about = await fetch("about", { cache: "no-store", signal: AbortSignal.timeout(PATIENCE) })
      .then((response) => response.json())
      .catch(() => null);
    const problem = about?.models ? "" : SILENT;
    if (problem !== byId("problem").textContent) byId("problem").textContent = problem;
    if (problem || JSON.stringify(about) === known) continue;
    known = JSON.stringify(about);
    onOffer(about);
  }
}
