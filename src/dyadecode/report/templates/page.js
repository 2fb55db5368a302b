"use strict";
// Users' text enters the page only as text nodes, never as markup.

function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "line", "circle", "text", "g", "title"].includes(tag);
  const node = drawn
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child !== null));
  return node;
}

const byId = (id) => document.getElementById(id);
const score = (value) => (value === null ? "–" : value.toFixed(3));
const small = (text) => make("p", { class: "small" }, text);

function table(headings, rows) {
  const line = (tag, cells) => make("tr", {}, cells.map((cell) => make(tag, {}, String(cell))));
  const body = make("tbody", {}, rows.map((cells) => line("td", cells)));
  const content = make("table", {}, make("thead", {}, line("th", headings)), body);
  return make("div", { class: "scroll", tabindex: 0 }, content);
}

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(row[key])) groups.set(row[key], []);
    groups.get(row[key]).push(row);
  }
  return [...groups];
}

/** Draw series of {x, y} as joined dots, on an AUROC axis that holds all of `range`. */
function lineChart(series, range, xTitle) {
  const height = 120;
  const known = range.filter((value) => value !== null);
  const low = Math.floor(known.reduce((a, b) => Math.min(a, b), 0.4) * 10) / 10;
  const high = Math.ceil(known.reduce((a, b) => Math.max(a, b), 0.6) * 10) / 10;
  const steps = [...new Set(series.flatMap((one) => one.points.map((point) => point.x)))];
  steps.sort((a, b) => a - b);
  const x = (step) => `${((steps.indexOf(step) + 0.5) / steps.length) * 100}%`;
  const y = (value) => 6 + ((high - value) / (high - low)) * height;
  const grid = [low, 0.5, high].map((value) => [
    make("line", { class: value === 0.5 ? "chance" : "rule", x2: "100%", y1: y(value), y2: y(value) }),
    make("text", { class: "end", x: -6, y: y(value) + 4 }, value.toFixed(1)),
  ]);
  const ticks = steps
    .filter((_, index) => index % Math.ceil(steps.length / 8) === 0)
    .map((step) => make("text", { x: x(step), y: height + 22 }, String(step)));
  const lines = series.map(({ tone, name, points }) => {
    const shown = points.filter((point) => point.y !== null);
    const strokes = shown.slice(1).map((to, index) =>
      make("line", { class: "stroke", x1: x(shown[index].x), y1: y(shown[index].y), x2: x(to.x), y2: y(to.y) }));
    const dots = shown.map((point) =>
      make("circle", { class: "mark", cx: x(point.x), cy: y(point.y), r: 3.5 },
        make("title", {}, `${name}: ${score(point.y)}`)));
    return make("g", { class: `tone-${tone}` }, strokes, dots);
  });
  const title = make("text", { x: "50%", y: height + 38 }, xTitle);
  const label = `AUROC by ${xTitle.toLowerCase()}; the numbers follow in a table`;
  const legend = [...new Map(series.map((one) => [one.name, one.tone]))]
    .map(([name, tone]) => make("span", { class: `tone-${tone}` }, name));
  return [
    make("div", { class: "series" },
      make("svg", { height: height + 42, role: "img", "aria-label": label }, grid, ticks, lines, title)),
    make("p", { class: "legend small" }, legend),
  ];
}

const numbers = (headings, rows) =>
  make("details", {}, make("summary", {}, "Numbers"), table(headings, rows));

function roundsPanel(dyad, view, views) {
  const rounds = dyad.rounds[view];
  if (!rounds.length) return null;
  const series = groupBy(rounds, "deceiver").map(([name, rows], index) => ({
    tone: index % 2 ? 3 : view % 3,
    name: `${name} deceives`,
    points: rows.map((row) => ({ x: rounds.indexOf(row) + 1, y: row.auroc })),
  }));
  const cells = (row, index) => [
    index + 1, row.deceiver, row.session, row.block, score(row.auroc),
    row.n_trials ?? "–", score(row.lie_rate ?? null),
  ];
  return make("div", { id: "rounds" },
    make("h4", {}, `Rounds, scored by the model “${views[view].label}”`),
    lineChart(series, dyad.rounds.flat().map((row) => row.auroc), "Scored round"),
    numbers(["", "Deceiver", "Session", "Block", "AUROC", "Trials", "Lie rate"], rounds.map(cells)));
}

function historyPanel(dyad, words) {
  if (!dyad.history.length) return null;
  const people = groupBy(dyad.history, "deceiver");
  const points = (rows, key) => rows.map((row) => ({ x: row.step, y: row[key] }));
  const series = [
    ...people.map(([, rows]) => ({ tone: "none", name: words.stranger, points: points(rows, "stranger") })),
    ...people.map(([name, rows], index) => ({
      tone: index % 2 ? 3 : 2, name: `${name}: ${words.own}`, points: points(rows, "own"),
    })),
  ];
  const cells = (row) => [row.deceiver, row.step, score(row.own), score(row.stranger)];
  return make("div", { id: "history" },
    make("h4", {}, words.title),
    lineChart(series, dyad.history.flatMap((row) => [row.own, row.stranger]), words.step),
    numbers(["Deceiver", words.step, words.own, words.stranger], dyad.history.map(cells)));
}

function qualityPanel(dyad, data) {
  const content = dyad.quality.length ? table(data.qualityHeadings, dyad.quality) : small(data.noQuality);
  return make("div", { id: "quality" }, make("h4", {}, "Data quality"), content);
}

function startExplorer(data) {
  const chosen = (name) => Number(document.querySelector(`input[name=${name}]:checked`).value);
  const rows = [...document.querySelectorAll("#dyads [data-row]")];

  function drawScores(view) {
    const { label, description, marks } = data.views[view];
    byId("scores").className = `card tone-${view % 4}`;
    byId("view-title").textContent = label;
    byId("view-description").textContent = description;
    rows.forEach((row, index) => {
      const mark = row.querySelector(".mark");
      const { text, position } = marks[index];
      row.querySelector(".value").textContent = text;
      mark.setAttribute("visibility", position === null ? "hidden" : "visible");
      if (position !== null) mark.setAttribute("cx", position);
    });
  }

  function drawDyad(index, view) {
    const dyad = data.dyads[index];
    const summary = data.views.map(({ label, marks }) =>
      make("div", {}, make("dt", {}, label), make("dd", {}, marks[index].text)));
    const trials = data.views[view].marks[index].trials;
    if (trials) summary.push(make("div", {}, make("dt", {}, "Test trials"), make("dd", {}, String(trials))));
    byId("dyad-title").textContent = `Dyad ${dyad.id}`;
    byId("dyad-detail").replaceChildren(make("div", {},
      make("dl", { class: "numbers" }, summary),
      roundsPanel(dyad, view, data.views),
      historyPanel(dyad, data.history),
      qualityPanel(dyad, data)));
  }

  function draw() {
    drawScores(chosen("view"));
    drawDyad(chosen("dyad"), chosen("view"));
  }
  byId("explorer").addEventListener("change", draw);
  draw();
}

if (byId("explorer-data")) startExplorer(JSON.parse(byId("explorer-data").textContent));
for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector("a[download]").href = figure.querySelector("img").src;
}
