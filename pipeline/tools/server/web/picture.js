// The picture: sending it to the server, and lighting up its regions.

export const byId = (id) => document.getElementById(id);

// Strings among the children become text, never markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function say(message, failed = false) {
  byId("caption").textContent = message;
  byId("caption").classList.toggle("failed", failed);
}

export let picture = null; // the server's description of the one that is shown

export function unlight() {
  byId("overlay").replaceChildren();
  if (picture && !byId("stage").ariaBusy) say("Each word lights up what it looks at.");
}

export function light(model, word, weights) {
  const { boxes, labels } = picture.regions[model];
  if (!boxes?.length) return;
  const box = ([left, top, right, bottom], attributes) =>
    shape("rect", { x: left, y: top, width: right - left, height: bottom - top, ...attributes });
  const most = Math.max(...weights);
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
  if (!byId("stage").ariaBusy) say(`“${word}” looks at ${region} (${Math.round(100 * most)}%).`);
}

export function offerPictures({ samples, limits }, onChange) {
  let latest;

  async function choose(file, button) {
    if (!file) return;
    const request = (latest = Symbol());
    byId("stage").ariaBusy = "true";
    say("Looking for regions…");
    let answer;
    try {
      const body = await file;
      if (body.size > limits.picture_bytes) {
        answer = { detail: `A picture may have ${limits.picture_bytes / 1e6} MB. Choose a smaller one.` };
      } else {
        answer = await (await fetch("pictures", { method: "POST", body })).json();
      }
    } catch {
      answer = { detail: "The picture did not reach the server. Choose it again." };
    }
    if (request !== latest) return;
    byId("stage").ariaBusy = null;
    if (!answer.id) return say(answer.detail, true);

    picture = answer;
    byId("preview").src = `pictures/${picture.id}`;
    byId("frame").style.setProperty("--ratio", picture.width / picture.height);
    byId("frame").hidden = false;
    byId("invitation").hidden = true;
    for (const each of buttons) each.ariaPressed = each === button;
    onChange();
  }

  const buttons = samples.map((name, number) => {
    const src = `samples/${number}`;
    const button = element("button", { type: "button", ariaPressed: false }, element("img", { src, alt: name }));
    button.onclick = () => choose(fetch(src).then((response) => response.blob()), button);
    return button;
  });
  byId("samples").append(...buttons);
  byId("choose").onclick = byId("invitation").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    choose(target.files[0]);
    target.value = ""; // so that the same file can be chosen again
  };
  document.onpaste = ({ clipboardData }) => {
    if (!clipboardData.getData("text/plain")) choose(clipboardData.files[0]);
  };
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", event.type === "dragover");
    if (event.type === "drop") choose(event.dataTransfer.files[0]);
  };
  byId("picture").hidden = false;
  buttons[0]?.click();
}
