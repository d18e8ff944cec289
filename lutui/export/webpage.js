"use strict";
// Names and captions reach the page only as textContent, so they stay text.
const byId = (id) => document.getElementById(id);
const { examples, definitions, exercise } = JSON.parse(byId("handout").textContent);
const COLOURS = 5;
const TOUCH = matchMedia("(pointer: coarse)"); // where focus would bring up a keyboard over the lists
const READABLE = 8; // letters of a name; a list shows fewer items rather than cut them shorter

let example; // the scene on show
let now = 0; // the index of its step on show
let names, slots; // as `fit` chose them for the window
let tiles = new Map(); // the items' elements, kept so that they glide
let playing = null; // the timer of the next step
let addressing = null; // the timer that writes the address
let quiz = exercise;
const answers = history.state?.answers ?? {}; // for each request; null where none was given

// Each example gets its steps in one row, and each step its request.
for (const each of examples) {
  each.steps = each.requests.flatMap((request, index) => {
    request.index = index;
    return request.steps.map((step, within) => ({ ...step, request, within }));
  });
}

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  return Object.assign(element, { textContent: text, className });
}

function emptied(id) {
  byId(id).replaceChildren();
  return byId(id);
}

// Only new text is written, for a screen reader announces each write.
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const figure = (number) => number.toLocaleString("en");
const colourOf = (lane) => `--colour:var(--list-${example.lists[lane].colour % COLOURS})`;
const longestNames = () => Object.values(example.names).at(-1);

// The quiz

const answersTo = (request) => (answers[`${examples.indexOf(example)} ${request.number}`] ??= []);
// A request's questions come before its first step.
const openQuestion = ({ request, within }) =>
  quiz && within === 0 && request.questions[answersTo(request).length];

function answer(event) {
  event.preventDefault();
  const field = byId("answer");
  answersTo(example.steps[now].request).push(field.value ? field.valueAsNumber : null);
  field.value = "";
  document.activeElement.blur();
  go(now);
}

function drawVerdict({ request, within }) {
  const given = quiz && within === 0 ? answersTo(request) : [];
  const question = request.questions[given.length - 1];
  const right = question?.answer === given.at(-1);
  const verdict = right ? "Right. " : given.at(-1) === null ? "" : `Not ${given.at(-1)}. `;
  say("verdict", question ? verdict + question.solution : "");
  byId("verdict").className = right ? "right" : verdict && "wrong";
}

// Drawing

function open(chosen) {
  example = chosen;
  document.title = example.title;
  say("title", example.title);
  say("settings", example.settings);
  const roles = example.lists.map(({ label, role }) => role && ` ${label}: ${role}.`);
  say("about", `Settings: ${example.settings}.${roles.join("")}`);
  byId("captions").replaceChildren(byId("caption"));
  const captions = new Set(example.requests.map((request) => request.caption).filter(Boolean));
  captions.forEach((caption) => add(byId("captions"), "p", caption));
  const strip = emptied("requests");
  for (const { number, item, index } of example.requests) {
    const chip = add(strip, "button", number ? example.names[14][item] : "start");
    Object.assign(chip, { title: number ? `Request ${figure(number)}` : "", tabIndex: -1 });
    chip.onclick = () => jump(example, startOf(index));
  }
  const lists = emptied("lists");
  lists.style.setProperty("--lists", example.lists.length);
  example.lists.forEach(({ colour, state }, lane) => {
    const list = add(lists, "section", "", "list");
    list.classList.toggle("current", colour === 0);
    list.classList.toggle("with-states", state !== "");
    list.style.cssText = colourOf(lane);
    add(list, "h2");
    add(list, "div", "", "tiles").role = "img";
  });
  tiles = new Map();
  [...byId("contents").children].forEach((link, at) => (link.ariaCurrent = examples[at] === chosen));
  byId("slider").max = example.steps.length - 1;
  fit();
}

// Chooses how long the names are and how many items a list shows, and lays out the pseudocode.
function fit() {
  const pen = document.createElement("canvas").getContext("2d");
  const row = document.querySelector(".tiles");
  const { fontSize, fontFamily } = getComputedStyle(row);
  pen.font = `${fontSize} ${fontFamily}`;
  const widest = (texts) => texts.reduce((most, text) => Math.max(most, pen.measureText(text).width), 0);
  const needed = (each) => 4 + widest([...Object.values(each), `${example.length}0`]);
  const most = Math.max(...example.steps.map((step) => step.positions.filter(Boolean).length));
  slots = Math.max(Math.min(Math.floor(row.clientWidth / needed(example.names[READABLE])), most), 1);
  const choices = Object.values(example.names);
  names = choices.findLast((each) => needed(each) * slots <= row.clientWidth) ?? choices[0];
  const pitch = `min(100% / ${slots}, ${needed(names)}px + 4rem)`;
  byId("lists").style.setProperty("--pitch", pitch);

  const code = emptied("code");
  for (const [label, text] of example.code) {
    add(code, label === null ? "h2" : "p", label === null ? text : `${label.padEnd(5)} ${text}`);
  }
}

// The indices of the items that a list has room for: those nearest to where something happens.
function inSight(positions, state, request) {
  const marked = state.items.filter((_, index) => state.marks[index]);
  const items = [request.item, state.move?.item, request.watched, ...marked];
  const held = items.map((item) => positions[state.items.indexOf(item)]);
  const places = [...held, state.move?.source, 1].filter(Boolean);
  const distance = (at) => Math.min(...places.map((place, rank) => Math.abs(at - place) + rank / 100));
  const nearest = [...positions.keys()].sort((a, b) => distance(positions[a]) - distance(positions[b]));
  return nearest.slice(0, slots).sort((a, b) => a - b);
}

function drawLists(step, request) {
  const earlier = tiles;
  tiles = new Map();
  const positions = step.positions.filter(Boolean);
  step.lists.forEach((state, lane) => {
    const { label, role } = example.lists[lane];
    const [heading, row] = byId("lists").children[lane].children;
    heading.replaceChildren();
    add(heading, "b", label, "label");
    add(heading, "span", state.role || role, state.role ? "" : "fixed");
    add(heading, "b", `cost ${figure(state.total)}`, "cost");
    row.ariaLabel = state.items.map((item) => longestNames()[item]).join(", ");
    row.querySelectorAll(".slot").forEach((slot) => slot.remove());
    const shown = inSight(positions, state, request);
    shown.forEach((index, at) => {
      const [item, position] = [state.items[index], positions[index]];
      const before = position > (positions[shown[at - 1]] ?? 0) + 1 ? "…" : "";
      const after = at === shown.length - 1 && position < example.length ? "…" : "";
      const slot = add(row, "div", "", "slot");
      add(slot, "span", before + position + after);
      add(slot, "span", state.states[index]);
      slot.classList.toggle("shaded", state.allowed.includes(position));
      slot.classList.toggle("boundary", position % state.block_size === 0 && position < example.length);

      const tile = earlier.get(`${lane} ${item}`) ?? add(row, "div");
      tiles.set(`${lane} ${item}`, tile);
      Object.assign(tile, { textContent: names[item], title: longestNames()[item], className: "item" });
      tile.dataset.mark = state.marks[index];
      tile.classList.toggle("requested", item === request.item);
      tile.classList.toggle("watched", item === request.watched);
      tile.classList.toggle(state.move?.paid ? "paid" : "free", item === state.move?.item);
      slot.style.cssText = tile.style.cssText = `--slot:${at}`;
    });
  });
  for (const [key, tile] of earlier) if (!tiles.has(key)) tile.remove();
}

function drawLegend(step) {
  const legend = emptied("legend");
  const looks = {
    requested: "requested",
    watched: "watched",
    free: "free move",
    paid: "paid swaps",
    boundary: "end of a block",
    shaded: step.shaded,
  };
  for (const [look, meaning] of Object.entries(looks)) {
    if (!byId("lists").querySelector(`.${look}`)) continue;
    const entry = add(legend, "span");
    add(entry, "i", "", look);
    entry.append(meaning);
  }
  const states = example.lists.filter(({ state }) => state).map(({ state }) => `under an item: ${state}`);
  [...step.legend, ...states].forEach((entry) => add(legend, "span", entry));
}

function drawPanels(step, request) {
  const panels = emptied("panels");
  for (const { title, rows, note } of step.panels) {
    const panel = add(panels, "section", "", "panel");
    add(panel, "h2", title);
    for (const { label, value, share } of rows) {
      const row = add(panel, "p", "", share === null ? "" : "bar");
      row.style.setProperty("--part", `${100 * share}%`);
      add(row, "span", label);
      add(row, "b", value);
    }
    add(panel, "small", note);
  }
  if (request.opened.includes("plot")) drawPlot(add(panels, "section", "", "panel"), step, request);
}

function drawPlot(panel, step, request) {
  const SVG = "http://www.w3.org/2000/svg";
  const past = [...example.requests.slice(0, request.index).map((each) => each.steps.at(-1)), step];
  const [least, most] = [Math.min, Math.max].map((extreme) =>
    extreme(...past.flatMap((each) => each.lists.map((state) => state.total))),
  );
  add(panel, "h2", `Cost so far, from ${figure(least)} to ${figure(most)}, by request`);
  const plot = panel.appendChild(document.createElementNS(SVG, "svg"));
  plot.setAttribute("viewBox", `0 0 ${Math.max(request.index, 1)} ${Math.max(most - least, 1)}`);
  plot.setAttribute("preserveAspectRatio", "none");
  example.lists.forEach((_, lane) => {
    const curve = plot.appendChild(document.createElementNS(SVG, "polyline"));
    curve.setAttribute("points", past.map((each, at) => `${at},${most - each.lists[lane].total}`).join(" "));
    curve.style.cssText = colourOf(lane);
  });
}

// Scrolls each box to what is current in it. One that scrolls can be reached by Tab and the arrows.
function keepInSight() {
  for (const box of document.querySelectorAll(".box")) {
    box.tabIndex = box.scrollHeight > box.clientHeight + 1 ? 0 : -1;
    const current = [...box.querySelectorAll(".current")].map((each) => each.getBoundingClientRect());
    if (!current.length) continue;
    const [top, bottom] = [current[0].top, current.at(-1).bottom];
    const frame = box.getBoundingClientRect();
    if (top < frame.top || bottom > frame.bottom) {
      box.scrollTop += bottom - frame.bottom + Math.max(frame.height - (bottom - top), 0) / 2;
    }
  }
  const strip = byId("requests");
  strip.scrollLeft = strip.querySelector(".current").offsetLeft - strip.clientWidth / 3;
}

function draw() {
  const { request, within } = example.steps[now];
  const question = openQuestion(example.steps[now]);
  const step = question ? request.posed : example.steps[now];
  const { caption } = example.requests[request.index - (question ? 1 : 0)]; // its own may tell
  const place = `Request ${figure(request.number)} of ${figure(example.trace_length)}`;
  say("place", request.number ? place : "Start");
  say("caption", caption);
  say("sentence", question ? `${question.given} ${question.text}` : step.sentence);
  say("coin", step.coin);
  drawVerdict(example.steps[now]);
  byId("question").hidden = !question;
  byId("quiz").ariaPressed = quiz;
  byId("slider").value = now;
  byId("slider").ariaValueText = `${byId("place").textContent}, step ${within + 1}`;
  byId("back").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);
  [...byId("code").children].forEach((line, at) => (line.className = step.highlighted.includes(at) ? "current" : ""));
  [...byId("requests").children].forEach((chip, at) => {
    chip.className = at < request.index ? "past" : at === request.index ? "current" : "";
  });
  drawLists(step, request);
  drawLegend(step);
  drawPanels(step, request);
  keepInSight();
}

// Moving

// The example and the index of the next step or the previous, which may be in another scene.
function neighbour(direction) {
  if (example.steps[now + direction]) return [example, now + direction];
  const other = examples[examples.indexOf(example) + direction];
  return other && [other, direction > 0 ? 0 : other.steps.length - 1];
}

function startOf(requestIndex) {
  const found = example.steps.findIndex((step) => step.request.index >= requestIndex);
  return found < 0 ? example.steps.length - 1 : found;
}

// An exercise goes no further than its first open question.
function show(index, chosen = example) {
  if (chosen !== example) open(chosen);
  const barrier = exercise ? example.steps.findIndex(openQuestion) : -1;
  now = Math.max(0, Math.min(index, barrier < 0 ? example.steps.length - 1 : barrier));
  draw();
  if (openQuestion(example.steps[now]) && !TOUCH.matches) byId("answer").focus();
  clearTimeout(addressing); // browsers refuse to change the address as fast as a key repeats
  addressing = setTimeout(writeAddress, 100);
}

function go(index, chosen) {
  pause();
  show(index, chosen);
}

function step(direction) {
  if (direction > 0 && openQuestion(example.steps[now])) return byId("question").requestSubmit();
  const [chosen, index] = neighbour(direction) ?? [example, now];
  go(index, chosen);
}

// Unlike a step, a jump leaves a place for Back to return to.
function jump(chosen, index) {
  writeAddress();
  history.pushState(null, "", location.href);
  byId("guide").close();
  go(index, chosen);
}

function writeAddress() {
  const { request, within } = example.steps[now];
  const scene = examples.length > 1 ? `scene=${examples.indexOf(example) + 1}&` : "";
  const atContents = byId("guide").open && !location.hash;
  const address = atContents ? location.href : `#${scene}request=${request.number}&step=${within + 1}`;
  history.replaceState({ answers }, "", address);
}

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const chosen = examples[fields.get("scene") - 1] ?? examples[0];
  const inRequest = chosen.steps.filter((each) => each.request.number === Number(fields.get("request")));
  go(chosen.steps.indexOf(inRequest[fields.get("step") - 1] ?? inRequest[0]), chosen);
  byId("guide").close();
  if (examples.length > 1 && !location.hash) byId("guide").showModal();
}

function pause() {
  clearTimeout(playing);
  playing = null;
  say("play", "Play");
}

// Plays to the end of the scene or to a question, with time to read each sentence and new caption.
function playOn() {
  const caption = byId("caption").textContent;
  show((now + 1) % example.steps.length);
  if (now === example.steps.length - 1 || openQuestion(example.steps[now])) return pause();
  const texts = [byId("sentence").textContent, byId("caption").textContent];
  const words = texts.filter((text) => text !== caption).join(" ").split(" ").length;
  playing = setTimeout(playOn, Math.max(1500, 300 * words));
  say("play", "Pause");
}

function play() {
  if (playing) pause();
  else if (!openQuestion(example.steps[now])) playOn();
}

function toggleQuiz() {
  quiz = exercise || !quiz;
  go(now);
}

const keys = {
  ArrowRight: () => step(1),
  PageDown: () => step(1), // as a presenter's clicker sends
  ArrowLeft: () => step(-1),
  PageUp: () => step(-1),
  ArrowDown: () => go(startOf(example.steps[now].request.index + 1)),
  ArrowUp: () => go(startOf(example.steps[Math.max(now - 1, 0)].request.index)),
  Home: () => jump(example, 0),
  End: () => jump(example, example.steps.length),
  " ": play,
  q: toggleQuiz,
};
// The keys that a focused element needs for itself.
const keysOf = { button: [" "], "#answer, .box[tabindex='0']": ["ArrowUp", "ArrowDown"] };

document.onkeydown = (event) => {
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  const taken = Object.entries(keysOf).some(([kind, own]) => event.target.matches(kind) && own.includes(event.key));
  if (!keys[event.key] || modified || taken || byId("guide").open) return;
  event.preventDefault();
  keys[event.key]();
};
byId("back").onclick = keys.ArrowLeft;
byId("next").onclick = keys.ArrowRight;
byId("play").onclick = play;
byId("quiz").onclick = toggleQuiz;
byId("quiz").hidden = exercise;
byId("open").onclick = () => (pause(), byId("guide").showModal());
byId("slider").oninput = (event) => go(Number(event.target.value));
byId("question").onsubmit = answer;
byId("lists").onclick = (event) => {
  const { left, width } = byId("lists").getBoundingClientRect();
  step(event.clientX < left + width / 3 ? -1 : 1);
};
window.onresize = () => (fit(), draw());
window.onpopstate = readAddress;

for (const [term, meaning] of definitions) {
  add(byId("definitions"), "dt", term);
  add(byId("definitions"), "dd", meaning);
}
if (examples.length > 1) {
  say("open", "Contents");
  examples.forEach((each, at) => {
    const link = add(byId("contents"), "a", each.title);
    link.href = `#scene=${at + 1}`;
    link.onclick = (event) => (event.preventDefault(), jump(each, 0));
  });
}
readAddress();
