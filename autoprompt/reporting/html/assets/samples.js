// The sample browser. All that it shows is in the page's address, so a view survives a reload and Back.

const PAGE = 20;
const FILTERS = ["part", "domain", "status", "order", "text"];
// What each choice under "Show" keeps, and what it sorts by.
const VIEWS = {
  change: [() => true, (row) => (row.gain === null ? 1000 + (row.last.score ?? 0) : -row.gain)],
  wins: [(row) => row.gain > 0, (row) => -row.gain],
  losses: [(row) => row.gain < 0, (row) => row.gain],
  ties: [(row) => row.gain === 0, (row) => row.last.score],
  lowest: [() => true, (row) => row.last.score ?? 1000],
  highest: [() => true, (row) => -(row.last.score ?? -1000)],
  order: [() => true, () => 0],
};

// Texts that rows share are stored in one of them.
function readRows(names) {
  const rows = JSON.parse(byId("sample-data").textContent);
  const trajectoryOf = (row) => row.sample.slice(0, row.sample.lastIndexOf(":"));
  const histories = new Map(rows.filter((row) => row.history).map((row) => [trajectoryOf(row), row.history]));
  const texts = new Map(rows.filter((row) => row.sides && "action" in row).map((row) => [row.sample, row]));
  return rows.map((row, number) => {
    const { action, observation } = row.sides ? texts.get(row.sample) : row;
    const sides = row.sides ?? ["seed", "best"].filter((key) => row[key]).map((key) => ({ ...row[key], name: names[key] }));
    return withSides({ ...row, number, action, observation, history: histories.get(trajectoryOf(row)) }, sides);
  });
}

function withSides(row, sides) {
  const paired = sides.length > 1 && sides.every((side) => side.score !== null);
  return { ...row, sides, last: sides.at(-1), gain: paired ? sides[1].score - sides[0].score : null };
}

// The rows whose sides differ in this edit, with the side that lacks it first.
function withAndWithout(rows, edit) {
  const has = (side) => Boolean(side.edits?.includes(edit));
  return rows
    .filter((row) => row.sides.length > 1 && has(row.sides[0]) !== has(row.sides[1]))
    .map((row) => (has(row.last) ? row : withSides(row, [row.last, row.sides[0]])))
    .map((row) => withSides(row, row.sides.map((side) => ({ ...side, name: has(side) ? "with it" : "without it" }))));
}

const labelOf = (row) => [row.domain, row.trajectory, `turn ${row.turn}`, row.pass && `pass ${row.pass}`].filter(Boolean).join(" · ");

function holds(row, text) {
  const names = [labelOf(row), row.sample, `${row.trajectory}:${row.turn}`];
  const sides = row.sides.flatMap((side) => [side.prediction, side.critique, side.cause]);
  return [...names, row.action, row.observation, ...sides].some((own) => own?.toLowerCase().includes(text));
}

function sideName(row, n) {
  const alike = row.sides.length > 1 && row.sides[0].name === row.sides[1].name;
  return alike ? `${row.sides[n].name} ${"AB"[n]}` : row.sides[n].name;
}

function historyOf(row) {
  const earlier = row.turn - 1;
  if (!row.history || row.history.turns.length < earlier) {
    return earlier > 0 && make("p", "muted", "Its history is not in this page.");
  }
  const { task, state, turns } = row.history;
  const shown = turns.slice(0, earlier).map(([action, observation], n) =>
    make("div", "turn", titled(`Turn ${n + 1}: action`, action), titled("Observation", observation)),
  );
  const parts = [task && titled("Task", task), state && titled("Initial state", state), ...shown].filter(Boolean);
  return parts.length > 0 && make("details", "history", make("summary", "", historyTitle(earlier)), ...parts);
}

function linkTo(row) {
  const link = make("a", "", "Link to this sample");
  link.href = `#samples?${new URLSearchParams({ part: "all", sample: row.sample })}`;
  return make("small", "", `${labelOf(row)} · ${row.part} · `, make("code", "", row.sample), " · ", link);
}

function sampleBody(row) {
  if (row.action === undefined) return make("p", "note", "This sample's texts are in outcomes.jsonl.", linkTo(row));
  const headings = byId("browser").dataset;
  const compared = (side) => differences(row.observation, side.prediction ?? "");
  const real = make("div", "", make("h3", "", headings.truth), marked(compared(row.last)[0], "del"));
  const predictions = row.sides.map((side, n) =>
    make(
      "div",
      "",
      make("h3", "", row.part === "evaluation" ? "Prediction" : sideName(row, n), make("b", "", points(side.score))),
      marked(compared(side)[1], "ins"),
      side.cause && make("p", "cause", `${side.status.replace("_", " ")}: ${side.cause}`),
      side.critique && make("p", "critique", side.critique),
      make("small", "", side.parts, side.shortened && " · its oldest turns were left out"),
      side.edits?.length && make("small", "", `edits: ${side.edits.join(", ")}`),
    ),
  );
  const sides = make("div", "sides", real, ...predictions);
  return make("div", "body", linkTo(row), historyOf(row), titled(headings.input, row.action), sides);
}

function failuresOf(row) {
  const failure = (side, n) => (row.sides.length > 1 ? `${sideName(row, n)}: ` : "") + side.status.replace("_", " ");
  return row.sides.map((side, n) => side.status !== "scored" && make("span", "pill unsure", failure(side, n)));
}

function sampleRow(row, open, onOpen) {
  const tone = row.gain > 0 ? "good" : row.gain < 0 ? "bad" : "";
  const summary = make(
    "summary",
    "",
    make("span", "action", visible((row.action ?? "(no texts here)").slice(0, 200))),
    make("span", "place", labelOf(row)),
    ...failuresOf(row),
    make("span", "scores", row.sides.map((side) => points(side.score)).join(" → ")),
    row.sides.length > 1 && make("span", `pill gain ${tone}`, row.gain === null ? "–" : signed(row.gain)),
  );
  const details = make("details", "sample", summary);
  const fill = () => details.open && details.children.length === 1 && details.append(sampleBody(row));
  details.addEventListener("toggle", fill);
  summary.addEventListener("click", () => details.open || onOpen(row));
  details.open = open;
  fill();
  return details;
}

function matching(rows, view) {
  const domain = byId("by-domain").selectedOptions[0].textContent;
  const [keeps, rank] = VIEWS[view.order];
  const has = (side) => side.status === view.status;
  return (view.edit ? withAndWithout(rows, view.edit) : rows)
    .filter((row) => keeps(row) && [row.part, "all"].includes(view.part))
    .filter((row) => (!view.domain || row.domain === domain) && (!view.sample || row.sample === view.sample))
    .filter((row) => !view.status || (view.status === "scored" ? row.sides.every(has) : row.sides.some(has)))
    .filter((row) => !view.text || holds(row, view.text.toLowerCase()))
    .sort((a, b) => rank(a) - rank(b));
}

function startBrowser(browser) {
  const rows = readRows(browser.dataset);
  const field = (name) => byId(`by-${name}`);
  const usual = Object.fromEntries(FILTERS.map((name) => [name, field(name).options?.[0].value ?? ""]));
  let view = { ...usual };

  function remember(change) {
    view = { ...view, ...change };
    const unusual = Object.entries(view).filter(([name, value]) => value && value !== usual[name]);
    history.replaceState(null, "", `#samples?${new URLSearchParams(unusual)}`);
  }

  function draw() {
    const found = matching(rows, view);
    const start = Math.max(0, Math.min(Number(view.from) || 0, found.length - 1));
    const page = found.slice(start, start + PAGE);
    const opened = page.find((row) => String(row.number) === view.open) ?? page[0];
    const onOpen = (row) => remember({ open: String(row.number) });
    byId("rows").replaceChildren(...page.map((row) => sampleRow(row, row === opened, onOpen)));
    const [first, last, all] = [start + 1, start + page.length, found.length].map((n) => n.toLocaleString("en"));
    byId("shown").textContent = found.length ? `${first}–${last} of ${all}` : "No sample matches.";
    byId("previous").disabled = start === 0;
    byId("next").disabled = start + PAGE >= found.length;
    byId("only").hidden = !view.edit && !view.sample;
    byId("only").firstChild.textContent = view.edit
      ? `Each row has one prediction without edit ${view.edit}, and one with it. Other edits may differ too.`
      : `Only sample ${view.sample}.`;
  }

  function change(what) {
    remember({ from: "", open: "", ...what });
    draw();
  }

  function follow() {
    const isOwn = location.hash.startsWith("#samples?");
    const asked = isOwn ? Object.fromEntries(new URLSearchParams(location.hash.slice("#samples?".length))) : {};
    view = { ...usual, ...asked };
    for (const name of FILTERS) {
      field(name).value = view[name];
      if (field(name).selectedIndex < 0) field(name).value = view[name] = usual[name];
    }
    draw();
    if (isOwn) (view.open ? browser.querySelector(".sample[open]") ?? browser : browser).scrollIntoView();
  }

  for (const name of FILTERS) field(name).addEventListener("input", () => change({ [name]: field(name).value }));
  byId("only").querySelector("button").addEventListener("click", () => change({ edit: "", sample: "" }));
  for (const [id, step] of [["previous", -PAGE], ["next", PAGE]]) {
    byId(id).addEventListener("click", () => {
      change({ from: Math.max(0, (Number(view.from) || 0) + step) });
      browser.scrollIntoView();
    });
  }
  addEventListener("hashchange", follow);
  follow();
}

if (byId("browser")) startBrowser(byId("browser"));
