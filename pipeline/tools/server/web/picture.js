// The picture: sending it to the server, and lighting up its regions.

import { insist } from "./connection.js";
import { byId, element, shape } from "./dom.js";

export let picture = null; // the server's description of the one that is shown
// A choice has a `name`, and the file's `bytes` or the number of a `sample`.
let shown = null;
let awaited = null;
let mostBytes, onChange;

function say(message) {
  byId("caption").textContent = awaited ? "Looking for regions…" : message;
}

export function unlight(message = "Each word lights up what it looks at.") {
  byId("overlay").replaceChildren();
  say(picture ? message : "");
}

export function light(model, word, weights) {
  const { boxes, labels } = picture?.regions[model] ?? {};
  if (!boxes?.length) return;
  const most = Math.max(...weights);
  if (!most) return unlight(`The model does not see “${word}”.`);
  const box = ([left, top, right, bottom], attributes) =>
    shape("rect", { x: left, y: top, width: right - left, height: bottom - top, ...attributes });
  const top = weights.indexOf(most);
  const whole = [0, 0, picture.width, picture.height];
  // Each region cuts a hole in a dark veil, the clearer the more weight it has.
  const holes = boxes.map((each, index) => box(each, { "fill-opacity": Math.min(1, weights[index] / 0.6) }));
  byId("overlay").setAttribute("viewBox", whole.join(" "));
  byId("overlay").replaceChildren(
    shape("mask", { id: "veil" }, box(whole, { fill: "white" }), ...holes),
    box(whole, { fill: "#0c1116", "fill-opacity": 0.55, mask: "url(#veil)" }),
    box(boxes[top], { class: "top" }),
  );
  const region = labels ? `the box “${labels[top]}”` : "this box";
  say(`“${word}” looks at ${region} (${Math.round(100 * most)}%).`);
}

// The picture's description, or a refusal's `detail`. Null if another was chosen meanwhile.
async function send(choice) {
  const isWanted = () => awaited === choice;
  let answer = { ok: true, body: choice.bytes };
  if (!choice.bytes) answer = await insist(`samples/${choice.sample}`, {}, isWanted);
  if (answer?.ok) answer = await insist("pictures", { method: "POST", body: answer.body }, isWanted);
  const unexplained = () => ({ detail: `The server failed on the picture (status ${answer.status}). Choose another.` });
  return answer && answer.body.text().then(JSON.parse).catch(unexplained);
}

function refuse(name, detail) {
  byId("refusal").textContent = detail.replace(", or remove it", "").replace(/the picture/i, () => `“${name}”`);
}

async function choose(choice) {
  awaited = choice;
  byId("stage").ariaBusy = "true";
  byId("refusal").textContent = "";
  unlight();
  const answer = await send(choice);
  if (awaited !== choice) return;
  awaited = byId("stage").ariaBusy = null;
  if (answer.id) return show(choice, answer);
  refuse(choice.name, answer.detail);
  if (choice === shown) show(null, null);
  unlight();
}

function show(choice, description) {
  [shown, picture] = [choice, description];
  if (picture) {
    byId("preview").src = `pictures/${picture.id}`;
    byId("frame").style.setProperty("--ratio", picture.width / picture.height);
  }
  byId("frame").hidden = !picture;
  byId("invitation").hidden = Boolean(picture);
  for (const [number, button] of [...byId("offered").children].entries()) button.ariaPressed = number === choice?.sample;
  // The choice is part of this visit, so Back and Reload find it. Firefox keeps only 16 MB there.
  try {
    history.replaceState(choice, "");
  } catch {
    history.replaceState({ name: choice.name }, "");
  }
  unlight();
  onChange();
}

async function chooseFile(file) {
  if (!file) return;
  const { name, size } = file;
  if (size > mostBytes) return refuse(name, `The picture has over ${mostBytes / 1e6} MB. Choose a smaller one.`);
  const bytes = await file.arrayBuffer().catch(() => null);
  if (bytes) choose({ name, bytes });
  else refuse(name, "Cannot read the picture. Choose a JPEG or PNG file.");
}

// For a server that has forgotten the picture.
export function sendAgain() {
  if (shown && !awaited) choose(shown);
}

export function offerPictures({ models, samples, limits }, onPicture) {
  [mostBytes, onChange] = [limits.picture_bytes, onPicture];
  const earlier = awaited ?? history.state;
  picture = shown = awaited = byId("stage").ariaBusy = null;
  byId("picture").hidden = !models.some((model) => model.needs_picture);
  if (byId("picture").hidden) return;
  const buttons = samples.map((name, sample) => {
    const small = element("img", { src: `samples/${sample}`, alt: name });
    return element("button", { type: "button", ariaPressed: false, onclick: () => choose({ name, sample }) }, small);
  });
  byId("offered").replaceChildren(...buttons);
  if (earlier?.bytes) choose(earlier);
  else if (earlier && !("sample" in earlier)) refuse(earlier.name, "This browser did not keep the picture. Choose it again.");
  else if (buttons.length) (buttons[samples.indexOf(earlier?.name)] ?? buttons[0]).click();
  else show(null, null);
}

byId("choose").onclick = byId("invitation").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  chooseFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
document.onpaste = ({ clipboardData }) => {
  if (!byId("picture").hidden && !clipboardData.getData("text/plain")) chooseFile(clipboardData.files[0]);
};
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (byId("picture").hidden || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") chooseFile(event.dataTransfer.files[0]);
};
