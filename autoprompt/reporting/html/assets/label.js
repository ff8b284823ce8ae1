// The labelling page. Every change goes to the browser's storage at once.

const data = JSON.parse(byId("data").textContent);
const STORE = `autoprompt-labels-${data.id}`;
const OVERALL = "";
const MOST_BUTTONS = 11;

// `anonymous` tells apart the files of people who give no name.
const fresh = () => ({ place: 0, byDimension: false, rater: "", anonymous: Math.random().toString(36).slice(2, 8), labels: {} });
let state = fresh();
let row = 0;
let typed = "";

const current = () => data.cases[state.place];
const rubric = () => data.rubrics[current().domain];
const rows = () => (state.byDimension ? rubric().dimensions : [[OVERALL, ""]]);
// Scores are pairs, since a dimension may have any name.
const labelOf = (one) => (state.labels[one.row.case] ??= { scores: [], note: "" });
const isLabelled = (one) => labelOf(one).scores.length > 0;

function load() {
  try {
    state = { ...state, ...JSON.parse(localStorage.getItem(STORE)) };
  } catch {
    byId("unsaved").hidden = false;
  }
}

function save() {
  try {
    localStorage.setItem(STORE, JSON.stringify(state));
  } catch {
    byId("unsaved").hidden = false;
  }
}

function drawCase() {
  const one = current();
  const [actionTitle, realTitle, predictionTitle] = data.titles;
  const turns = one.history.map(([action, observation], n) =>
    make("div", "turn", titled(`Turn ${n + 1}`, action), titled("Answer", observation)),
  );
  const earlier = [...one.setting.map(([title, text]) => titled(title, text)), ...turns];
  const history = make("details", "history", make("summary", "", historyTitle(turns.length)), ...earlier);
  history.open = Boolean(byId("case").querySelector(".history")?.open);
  let sides = [titled(predictionTitle, one.row.prediction)];
  if (one.real !== null) {
    const [real, predicted] = differences(one.real, one.row.prediction);
    sides = [
      make("div", "", make("h3", "", realTitle), marked(real, "del")),
      make("div", "", make("h3", "", predictionTitle), marked(predicted, "ins")),
    ];
  }
  const parts = [earlier.length > 0 && history, titled(actionTitle, one.action), make("div", "sides", ...sides)];
  byId("case").replaceChildren(...parts.filter(Boolean));
  byId("note").value = labelOf(one).note;
  byId("guide").textContent = rubric().guide.join("\n");
}

function choices() {
  const { low, high } = rubric();
  const count = Number.isInteger(high - low) ? Math.min(high - low + 1, MOST_BUTTONS) : MOST_BUTTONS;
  return Array.from({ length: count }, (_, n) => Number((low + (n * (high - low)) / (count - 1)).toFixed(2)));
}

function scoreRow([name, description], number) {
  const given = new Map(labelOf(current()).scores).get(name);
  const buttons = choices().map((score) => {
    const button = make("button", "", String(score));
    button.setAttribute("aria-pressed", String(score === given));
    button.addEventListener("click", () => {
      row = number;
      give(score);
      toRow(row + 1);
    });
    return button;
  });
  const title = make("b", "", `${name || `Overall, where ${rubric().high} is best`}${given === undefined ? "" : `: ${given}`}`);
  return make("div", number === row ? "score current" : "score", title, make("small", "", description), make("div", "", ...buttons));
}

function drawScores() {
  const done = data.cases.filter(isLabelled).length;
  const closing = done === data.cases.length ? " That is all: download them." : "";
  byId("progress").textContent = `${done} of ${data.cases.length} labelled.${closing}`;
  byId("place").textContent = `Case ${state.place + 1}`;
  byId("previous").disabled = state.place === 0;
  byId("next").disabled = state.place === data.cases.length - 1;
  byId("download").disabled = done === 0;
  byId("by-dimension").checked = state.byDimension;
  byId("scores").replaceChildren(...rows().map(scoreRow));
}

function go(step) {
  state.place = Math.max(0, Math.min(state.place + step, data.cases.length - 1));
  [row, typed] = [0, ""];
  save();
  drawCase();
  drawScores();
  scrollTo(0, 0);
}

function toRow(number) {
  [row, typed] = [Math.max(0, Math.min(number, rows().length - 1)), ""];
  save();
  drawScores();
}

// With no score, it clears the row.
function give(score) {
  const label = labelOf(current());
  const [name] = rows()[row];
  label.scores = label.scores.filter(([other]) => other !== name);
  if (score !== undefined) label.scores.push([name, score]);
  save();
  drawScores();
}

// A digit counts at once. On a long scale, the next may extend it.
function type(digit) {
  const { low, high } = rubric();
  typed = Number(typed + digit) <= high ? typed + digit : digit;
  const number = Number(typed);
  if (number >= low && number <= high) give(number);
  if (number === 0 || number * 10 > high) toRow(number >= low && number <= high ? row + 1 : row);
}

function toggleDimensions() {
  state.byDimension = !state.byDimension;
  toRow(0);
}

const KEYS = {
  arrowleft: () => go(-1),
  arrowright: () => go(1),
  arrowup: () => toRow(row - 1),
  arrowdown: () => toRow(row + 1),
  backspace: () => {
    give();
    toRow(row);
  },
  enter: () => (row + 1 < rows().length ? toRow(row + 1) : go(1)),
  d: toggleDimensions,
  h: () => byId("case").querySelector(".history")?.toggleAttribute("open"),
  n: () => byId("note").focus(),
};

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.target.matches("textarea, #rater")) {
    if (key === "escape" || (key === "enter" && event.target.id === "rater")) event.target.blur();
    return;
  }
  // A held key would race through the cases.
  if (event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !key.startsWith("arrow"))) return;
  if (/^[0-9]$/.test(key)) type(key);
  else if (key === "enter" && event.target.matches("header button, summary")) return;
  else if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else return;
  event.preventDefault();
}

function download() {
  const lines = data.cases.filter(isLabelled).map((one) => {
    const { scores, note } = labelOf(one);
    const dimensions = Object.fromEntries(scores.filter(([name]) => name !== OVERALL));
    const rater = state.rater.trim() || `rater-${state.anonymous}`;
    return `${JSON.stringify({ ...one.row, score: new Map(scores).get(OVERALL) ?? null, dimensions, note, rater })}\n`;
  });
  const link = make("a");
  link.href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  link.download = data.file;
  link.click();
}

addEventListener("keydown", onKey);
// Another tab of the same page must not be overwritten with what this one knew.
addEventListener("storage", (event) => {
  if (event.key !== STORE) return;
  const { place } = state;
  load();
  state.place = place;
  byId("note").value = labelOf(current()).note;
  drawScores();
});
byId("previous").addEventListener("click", () => go(-1));
byId("next").addEventListener("click", () => go(1));
byId("by-dimension").addEventListener("change", toggleDimensions);
byId("reset").addEventListener("click", () => {
  if (!confirm("Remove all the labels in this browser? Download them first if you need them.")) return;
  state = fresh();
  byId("rater").value = "";
  go(0);
});
byId("download").addEventListener("click", download);
byId("note").addEventListener("input", () => {
  labelOf(current()).note = byId("note").value;
  save();
});
byId("rater").addEventListener("input", () => {
  state.rater = byId("rater").value;
  save();
});
load();
byId("rater").value = state.rater;
go(0);
