"use strict";
// Users' text reaches the page only as text nodes.

const PAGE = 20;
const byId = (id) => document.getElementById(id);
const points = (value) => (value === null ? "–" : value.toFixed(1));
const signed = (value) => (value > 0 ? "+" : value < 0 ? "−" : "") + Math.abs(value).toFixed(1);
// Escape codes and the like are part of an observation, so they are shown as their symbols.
const visible = (text) => text.replace(/[\0-\x08\x0b-\x1f]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)));

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// Both texts as [word, isChanged] pairs, by their longest common subsequence.
function differences(first, second) {
  const [a, b] = [first, second].map((text) => text.match(/[\p{L}\p{N}_]+|[ \t]+|[^]/gu) ?? []);
  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const [left, right] = [a, b].map((words) => words.map((word) => [word, true]));
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) left[i++][1] = right[j++][1] = false;
    else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) i++;
    else j++;
  }
  return [left, right];
}

function marked(words, tag) {
  const runs = [];
  words.forEach(([word, changed], n) => {
    // A space that two changed words happen to share would only break up their mark.
    changed ||= word === " " && Boolean(words[n - 1]?.[1] && words[n + 1]?.[1]);
    if (runs.at(-1)?.[1] === changed) runs.at(-1)[0] += word;
    else runs.push([word, changed]);
  });
  // A line break alone has no width to mark.
  const shown = (text) => visible(text).replace(/^(?=\n+$)|(?<=\n)(?=\n)/g, "↵");
  return make("pre", "", ...runs.map(([text, changed]) => (changed ? make(tag, "", shown(text)) : visible(text))));
}

function sampleBody(row, names) {
  if (row.action === undefined) return make("p", "note", "This sample's texts are in outcomes.jsonl.");
  const headings = document.getElementById("browser").dataset;
  const compared = (side) => differences(row.observation, side.prediction ?? "");
  const real = make("div", "", make("h3", "", headings.truth), marked(compared(row.last)[0], "del"));
  const predictions = row.sides.map((side, n) =>
    make(
      "div",
      "",
      make("h3", "", row.sides.length > 1 ? names[n] : "Prediction", make("b", "", points(side.score))),
      marked(compared(side)[1], "ins"),
      side.cause && make("p", "cause", `${side.status.replace("_", " ")}: ${side.cause}`),
      side.critique && make("p", "critique", side.critique),
      make("small", "", side.parts, side.shortened && " · its oldest turns were left out"),
    ),
  );
  const action = make("div", "", make("h3", "", headings.input), make("pre", "", visible(row.action)));
  return make("div", "body", action, make("div", "sides", real, ...predictions));
}

function sampleRow(row, names, open) {
  const failure = row.sides.find((side) => side.status !== "scored");
  const tone = row.gain > 0 ? "good" : row.gain < 0 ? "bad" : "";
  const place = [row.domain, row.trajectory, `turn ${row.turn}`, row.pass && `pass ${row.pass}`];
  const summary = make(
    "summary",
    "",
    make("span", "action", visible((row.action ?? "(no texts here)").slice(0, 200))),
    make("span", "place", place.filter(Boolean).join(" · ")),
    failure && make("span", "pill unsure", failure.status.replace("_", " ")),
    make("span", "scores", row.sides.map((side) => points(side.score)).join(" → ")),
    row.sides.length > 1 && make("span", `pill gain ${tone}`, row.gain === null ? "–" : signed(row.gain)),
  );
  const details = make("details", "sample", summary);
  const fill = () => details.open && details.children.length === 1 && details.append(sampleBody(row, names));
  details.addEventListener("toggle", fill);
  details.open = open;
  fill();
  return details;
}

// What each choice under "Show" keeps, and what it sorts by.
const VIEWS = {
  change: [() => true, (row) => (row.gain === null ? 1000 : -row.gain)],
  wins: [(row) => row.gain > 0, (row) => -row.gain],
  losses: [(row) => row.gain < 0, (row) => row.gain],
  ties: [(row) => row.gain === 0, (row) => row.last.score],
  lowest: [() => true, (row) => row.last.score ?? 1000],
  highest: [() => true, (row) => -(row.last.score ?? -1000)],
  order: [() => true, () => 0],
};

function startBrowser(browser) {
  const rows = JSON.parse(byId("sample-data").textContent);
  for (const row of rows) {
    row.sides = [row.seed, row.best].filter(Boolean);
    row.last = row.sides.at(-1);
    const paired = row.sides.length > 1 && row.sides.every((side) => side.score !== null);
    row.gain = paired ? row.best.score - row.seed.score : null;
  }
  const domains = [...new Set(rows.map((row) => row.domain))];
  const names = [browser.dataset.seed, browser.dataset.best];
  const texts = (row) => [row.trajectory, row.action, row.observation, ...row.sides.flatMap(sideTexts)];
  const sideTexts = (side) => [side.prediction, side.critique, side.cause];
  let found = [];
  let start = 0;

  function show(from) {
    start = from;
    const page = found.slice(start, start + PAGE);
    byId("rows").replaceChildren(...page.map((row, n) => sampleRow(row, names, n === 0)));
    const [first, last, all] = [start + 1, start + page.length, found.length].map((n) => n.toLocaleString("en"));
    byId("shown").textContent = found.length ? `${first}–${last} of ${all}` : "No sample matches.";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE >= found.length;
  }

  function filter() {
    const [domain, status, order, text] = ["domain", "status", "order", "text"].map((id) => byId(`by-${id}`).value);
    const [keeps, rank] = VIEWS[order];
    const has = (side) => side.status === status;
    const wanted = text.toLowerCase();
    found = rows
      .filter((row) => keeps(row) && (!domain || row.domain === domains[domain]))
      .filter((row) => !status || (status === "scored" ? row.sides.every(has) : row.sides.some(has)))
      .filter((row) => !wanted || texts(row).some((own) => own?.toLowerCase().includes(wanted)))
      .sort((a, b) => rank(a) - rank(b));
    show(0);
  }

  browser.querySelector(".filters").addEventListener("input", filter);
  for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
    byId(id).addEventListener("click", () => {
      show(start + step);
      browser.scrollIntoView();
    });
  }
  filter();
}

async function copy(button) {
  const text = JSON.parse(button.dataset.copy);
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that is served over plain HTTP has no clipboard API.
    const area = document.body.appendChild(make("textarea", "unseen", text));
    area.select();
    copied = document.execCommand("copy");
    area.remove();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = copied ? "Copied" : "The browser refused";
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));
for (const miss of document.querySelectorAll(".miss")) {
  const mark = () => {
    const [before, after] = miss.querySelectorAll(".sides pre");
    const [left, right] = differences(before.textContent, after.textContent);
    before.replaceWith(marked(left, "del"));
    after.replaceWith(marked(right, "ins"));
  };
  if (miss.open) mark();
  else miss.addEventListener("toggle", mark, { once: true });
}
// Where one line replaces another, the words that changed are marked too.
for (const added of document.querySelectorAll(".diff .removed:not(.removed + *) + .added:not(:has(+ .added))")) {
  const lines = [added.previousElementSibling, added];
  if (lines.some((line) => line.textContent.length > 6000)) continue;
  const words = differences(...lines.map((line) => line.textContent));
  lines.forEach((line, n) => line.replaceChildren(...marked(words[n], n ? "ins" : "del").childNodes));
}
if (byId("browser")) startBrowser(byId("browser"));
