// The organiser's page, which the server renders and this keeps fresh.

const REFRESH_MS = 15_000;
const problem = document.getElementById("problem");
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

// Only the browser knows the time zone, and the address under which the server is reached.
function localise(page) {
  for (const time of page.querySelectorAll("time")) {
    time.dateTime = time.textContent;
    time.textContent = moment.format(new Date(time.dateTime));
  }
  for (const link of page.querySelectorAll("#links input")) {
    link.defaultValue = new URL(link.defaultValue, location);
  }
}

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(fresh);
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const shown = document.getElementById(part.id);
    if (!shown.isEqualNode(part) && !shown.contains(document.activeElement)) shown.replaceWith(part);
  }
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
    problem.textContent = "";
  } catch {
    problem.textContent = "The server does not answer, so these figures may be out of date.";
  }
  setTimeout(keepFresh, REFRESH_MS);
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("#links button")) return;
  target.previousElementSibling.select();
  // The newer clipboard interface is missing on plain HTTP.
  if (document.execCommand("copy")) target.textContent = "Copied";
  target.focus();
});

localise(document);
setTimeout(keepFresh, REFRESH_MS);
