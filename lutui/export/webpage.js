"use strict";
// Names and captions reach the page only as textContent, so they stay text.
const byId = (id) => document.getElementById(id);
const { names, lists, code, requests, steps } = JSON.parse(byId("example").textContent);
const listsView = byId("lists");
const slots = steps.reduce((most, step) => Math.max(most, step.positions.length), 0);
let now = 0;
let timer = null;
let room = Infinity; // for a name, in letters
let drawn = new Map();

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

const lines = code.map(([label, text]) =>
  label ? add(byId("code"), "div", `${label.padEnd(5)} ${text}`) : add(byId("code"), "h2", text),
);
const chips = requests.map(([number, item], index) => {
  const chip = add(byId("requests"), "button", number ? names[item] : "start");
  chip.title = number ? `Request ${number}` : "";
  chip.tabIndex = -1;
  chip.onclick = () => go(startOf(index));
  return chip;
});

// Keys often differ only at the end, so that stays.
function cut(name) {
  const letters = [...name];
  return letters.length > room ? `…${letters.slice(1 - room).join("")}` : name;
}

function startOf(request) {
  const found = steps.findIndex((step) => step.request >= request);
  return found < 0 ? steps.length - 1 : found;
}

function drawLists(step) {
  const [, requested] = requests[step.request];
  const earlier = drawn;
  drawn = new Map();
  // An element that was there before is moved, so that it glides.
  function place(key, lane, slot, kind, text) {
    const element = earlier.get(`${lane} ${key}`) ?? add(listsView, "div");
    element.className = kind;
    element.textContent = text;
    element.style.cssText = `--lane:${lane};--slot:${slot};--colour:var(--list-${lists[lane][2] % 5})`;
    drawn.set(`${lane} ${key}`, element);
    return element;
  }
  const legend = new Set(step.legend);
  step.lists.forEach(([items, total, move, itemMarks, positionMarks], lane) => {
    const [label] = lists[lane];
    const [, moved, , , paid] = move ?? [];
    const heading = place("heading", lane, 0, "heading", "");
    add(heading, "b", label);
    add(heading, "small", `cost ${total.toLocaleString("en")}`);
    let index = 0;
    step.positions.forEach((position, slot) => {
      const mark = position ? positionMarks[index] : "";
      const kind = mark ? "ruler marked" : lane ? "ruler again" : "ruler";
      place(`ruler ${slot}`, lane, slot, kind, mark + (position ?? "…"));
      if (!position) return;
      const item = items[index];
      const tile = place(item, lane, slot, "item", cut(names[item]));
      tile.title = names[item];
      tile.dataset.mark = itemMarks[index++];
      tile.classList.toggle("requested", item === requested);
      if (item === moved) {
        tile.classList.add(paid ? "paid" : "free");
        legend.add(paid ? "solid outline: a paid move" : "dashed outline: a free move");
      }
    });
  });
  byId("legend").textContent = [...legend].join(" · ");
  for (const [key, element] of earlier) if (!drawn.has(key)) element.remove();
  const described = step.lists.map(([items], lane) => `${lists[lane][0]}: ${items.map((i) => names[i])}`);
  listsView.setAttribute("aria-label", described.join(". "));
}

function show(index) {
  now = Math.max(0, Math.min(index, steps.length - 1));
  const step = steps[now];
  byId("caption").textContent = requests[step.request][2];
  byId("sentence").textContent = step.sentence;
  const roles = step.lists.map(([, , , , , role], lane) => role && `${lists[lane][0]}: ${role}.`);
  byId("roles").textContent = roles.join(" ");
  byId("coin").textContent = step.coin;
  byId("slider").value = now;
  byId("back").disabled = now === 0;
  byId("next").disabled = now === steps.length - 1;
  lines.forEach((line, at) => line.classList.toggle("highlighted", step.highlighted.includes(at)));
  chips.forEach((chip, at) => {
    chip.className = at < step.request ? "past" : at === step.request ? "now" : "";
  });
  const strip = byId("requests");
  strip.scrollLeft = chips[step.request].offsetLeft - strip.clientWidth / 3;
  drawLists(step);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function go(index) {
  pause();
  show(index);
}

function play() {
  if (timer) return pause();
  show((now + 1) % steps.length);
  timer = setInterval(() => (now < steps.length - 1 ? show(now + 1) : pause()), 2000);
  byId("play").textContent = "Pause";
}

function fit() {
  const letters = Math.min(Math.max(...Object.values(names).map((name) => name.length)), 14);
  const lying = (listsView.clientWidth - 104) / slots;
  const upright = listsView.classList.toggle("upright", lying < 9 * letters + 20);
  const width = upright ? (listsView.clientWidth - 38) / lists.length : Math.min(lying, 160);
  room = Math.max(Math.floor((width - 12) / 8.2), 3);
  show(now);
}

const keys = {
  ArrowRight: () => go(now + 1),
  PageDown: () => go(now + 1), // as a presenter's clicker sends
  ArrowLeft: () => go(now - 1),
  PageUp: () => go(now - 1),
  ArrowDown: () => go(startOf(steps[now].request + 1)),
  ArrowUp: () => go(startOf(steps[Math.max(now - 1, 0)].request)),
  Home: () => go(0),
  End: () => go(steps.length),
  " ": play,
};
document.onkeydown = (event) => {
  if (keys[event.key] && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    keys[event.key]();
  }
};
byId("back").onclick = keys.ArrowLeft;
byId("next").onclick = keys.ArrowRight;
byId("play").onclick = play;
byId("slider").max = steps.length - 1;
byId("slider").oninput = (event) => go(Number(event.target.value));
listsView.onclick = (event) => go(now + (event.clientX < innerWidth / 3 ? -1 : 1));
listsView.style.cssText = `--lanes:${lists.length};--slots:${slots}`;
window.onresize = fit;
// A list that runs down the page may be longer than the screen.
listsView.ontransitionend = ({ target }) => {
  if (target.matches(".free, .paid")) target.scrollIntoView({ block: "nearest", behavior: "smooth" });
};
fit();
