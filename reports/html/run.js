const PAGE = 300;
const FILTERED_VIEWS = ["failures", "cases", "operators"];
const ROUTES = { native: "N", composite: "C", fallback: "F" };
const DTYPES = ["float32", "float16", "bfloat16", "float64", "int64", "int32", "int16", "int8", "uint8", "bool"];

const [data, rows] = JSON.parse(byId("data").textContent);
const cases = rows.map(([id, ...numbers]) => {
  const [outcome, requirement, message, marks, cause, operator, route, group, rerun] = numbers.map((at) => data.texts[at]);
  const [checks, calls] = numbers.slice(9);
  const area = id.split(".")[0];
  return { id, area, outcome, requirement, message, marks, cause, operator, route, group, rerun, checks, calls };
});
const views = new Map([...document.querySelectorAll("main > section")].map((view) => [view.id.slice(5), view]));
const failures = new Map([...views.get("failures").querySelectorAll(".entry")].map((entry) => [entry.id.slice(5), entry]));

const statesOf = (entry) => [entry.outcome, ...entry.marks.split(" ").filter(Boolean)];
const toneOf = (entry) => statesOf(entry).findLast((state) => state in data.signs);

function select(state) {
  const matches = matcherFor(state.q);
  return cases.filter((entry) => {
    if (["area", "route", "requirement"].some((key) => state[key] && state[key] !== entry[key])) return false;
    if (state.outcome && !statesOf(entry).includes(state.outcome)) return false;
    if (!state.q) return true;
    const { id, operator, requirement, message, group, outcome, route, marks } = entry;
    entry.text ??= [id, operator, requirement, message, group, outcome, route, marks].join(" ").toLowerCase();
    return matches(entry.text);
  });
}

function status(tone, name = tone) {
  const sign = element("span", { "aria-hidden": "true" }, data.signs[tone] ?? "?");
  return element("span", { class: "status", "data-tone": tone }, sign, ` ${name}`);
}

const linkTo = (state, ...content) => element("a", { href: fragmentOf(state) }, ...content);

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that came by plain HTTP has no clipboard object.
    const area = element("textarea", {}, text);
    document.body.append(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    return copied;
  }
}

function addCopyButtons(root) {
  for (const block of root.querySelectorAll("pre[data-copy]")) {
    const indented = block.textContent.split("\n").map((line) => line && `    ${line}`).join("\n");
    const text = block.dataset.copy === "script" ? data.frame.join(indented) : block.textContent;
    const button = element("button", { type: "button", "aria-live": "polite" }, "Copy");
    button.addEventListener("click", async () => {
      button.textContent = (await copy(text)) ? "Copied" : "Select it to copy";
      button.focus();
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
    const holder = element("div", { class: "copyable" });
    block.replaceWith(holder);
    block.removeAttribute("data-copy");
    holder.append(block, button);
  }
}

function detailsOf(entry) {
  const fields = {
    rule: [linkTo({ requirement: entry.requirement }, entry.requirement), `: ${data.rules[entry.requirement] ?? ""}`],
    note: entry.message && [entry.message],
    cause: entry.cause && [linkTo({ case: entry.cause }, entry.cause)],
    checks: entry.checks && [`${entry.checks}` + (entry.calls ? ` in ${entry.calls} calls` : "")],
    route: entry.route && [entry.route],
    rerun: [element("pre", { "data-copy": "text" }, entry.rerun + (entry.rerun.endsWith(" ") ? entry.id : ""))],
  };
  const filled = Object.entries(fields).filter(([, value]) => value);
  return element("dl", {}, ...filled.flatMap(([key, value]) => [element("dt", {}, key), element("dd", {}, ...value)]));
}

// A failure's fields as they were before they got buttons, which a clone could not take along.
const plainFields = (failure) => (failure.plainFields ??= failure.querySelector("dl").cloneNode(true));

function caseRow(entry) {
  const name = statesOf(entry).join(", ").replaceAll("_", " ");
  const line = [status(toneOf(entry), name), " ", element("code", {}, entry.id), " ", element("small", {}, entry.message)];
  const row = element("details", { class: "entry", "data-case": entry.id }, element("summary", {}, ...line));
  const fill = () => row.append(failures.has(entry.id) ? plainFields(failures.get(entry.id)).cloneNode(true) : detailsOf(entry));
  return Object.assign(row, { fill });
}

// Only so many rows are made at once, so that a run of any size opens at once.
function showPaged(parent, items, makeRow, buttonPlace = parent) {
  parent.append(...items.slice(0, PAGE).map(makeRow));
  if (items.length <= PAGE) return;
  const button = element("button", { type: "button", class: "more" }, `Show more (${items.length - PAGE} left)`);
  button.addEventListener("click", () => {
    button.remove();
    const last = parent.lastElementChild;
    showPaged(parent, items.slice(PAGE), makeRow, buttonPlace);
    last.nextElementSibling.querySelector("summary, a")?.focus();
  });
  buttonPlace.append(button);
}

function showCases(chosen, linked) {
  chosen.sort((a, b) => failures.has(b.id) - failures.has(a.id));
  const isOutOfSight = linked && !chosen.slice(0, PAGE).includes(linked);
  byId("cases").replaceChildren();
  showPaged(byId("cases"), isOutOfSight ? [linked, ...chosen.filter((entry) => entry !== linked)] : chosen, caseRow);
  return `${chosen.length} of ${cases.length} cases`;
}

function showFailures(chosen) {
  const ids = new Set(chosen.map((entry) => entry.id));
  for (const [id, entry] of failures) entry.hidden = !ids.has(id);
  return `${[...failures.keys()].filter((id) => ids.has(id)).length} of ${failures.size} failures`;
}

const columnOf = (entry) => entry.id.slice(entry.id.lastIndexOf("=") + 1);
const isInMatrix = (entry) => entry.area === "ops" && entry.operator;

function matrixCell(entry) {
  if (!entry) return element("td");
  const label = [columnOf(entry), ...statesOf(entry), entry.route].filter(Boolean).join(", ");
  const link = linkTo({ case: entry.id }, `${data.signs[toneOf(entry)]} ${ROUTES[entry.route] ?? ""}`);
  Object.assign(link, { title: label, ariaLabel: label, tabIndex: -1 });
  Object.assign(link.dataset, { tone: toneOf(entry), route: entry.route });
  return element("td", {}, link);
}

const overloads = new Map(
  data.overloads.toReversed().flatMap(([state, reason, names]) => names.map((name) => [name, { state: state.replace("_", " "), reason }])),
);

// One without a case of its own has no outcome or route, so only the search can choose it.
function overloadsWithoutCases(state, withCases) {
  if (["outcome", "area", "route", "requirement"].some((key) => state[key])) return [];
  const matches = matcherFor(state.q);
  return [...overloads.keys()].filter((name) => !withCases.has(name) && (!state.q || matches(`${name} ${overloads.get(name).state}`.toLowerCase())));
}

function statusCell(name) {
  const { state, reason } = overloads.get(name) ?? {};
  return element("td", { class: "reach" }, !state ? "" : state === "reached" ? state : `${state}: ${reason}`);
}

function showMatrix(chosen, _linked, state) {
  const wanted = new Set(chosen.filter(isInMatrix).map((entry) => entry.operator));
  const all = cases.filter(isInMatrix);
  const withCases = new Set(all.map((entry) => entry.operator));
  for (const name of overloadsWithoutCases(state, withCases)) wanted.add(name);
  const rank = (name) => (DTYPES.includes(name) ? DTYPES.indexOf(name) : DTYPES.length);
  const columns = [...new Set(all.map(columnOf))].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  const cells = new Map([...wanted].map((name) => [name, new Map()]));
  for (const entry of all) cells.get(entry.operator)?.set(columnOf(entry), entry);

  const isWrong = (name) => [...cells.get(name).values()].some((entry) => failures.has(entry.id));
  const names = [...[...wanted].filter(isWrong), ...[...wanted].filter((name) => !isWrong(name))];
  const makeRow = (name) =>
    element("tr", {}, element("th", { scope: "row" }, name.replace("aten::", "")), ...columns.map((column) => matrixCell(cells.get(name).get(column))), statusCell(name));
  const header = element("tr", {}, ...["operator", ...columns, "status"].map((name) => element("th", { scope: "col" }, name)));
  const body = element("tbody");
  const table = element("table", { class: "matrix" }, element("thead", {}, header), body);
  byId("matrix").replaceChildren(all.length ? element("div", { class: "scrolls" }, table) : "This run has no operator case.");
  showPaged(body, names, makeRow, byId("matrix"));
  body.querySelector("a")?.removeAttribute("tabindex");

  const routes = Object.entries(ROUTES).map(([name, letter]) => element("span", {}, element("b", {}, letter), ` ${name}`));
  byId("matrix-legend").replaceChildren(...[...new Set(all.map(toneOf))].map((tone) => status(tone)), ...(all.length ? routes : []));
  return `${wanted.size} of ${new Set([...withCases, ...overloads.keys()]).size} overloads`;
}

byId("matrix").addEventListener("keydown", (event) => {
  const [down, across] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  let cell = down !== undefined && event.target.closest("td");
  if (cell) event.preventDefault();
  while (cell) {
    cell = cell.closest("table").rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + across];
    if (cell?.querySelector("a")) return cell.querySelector("a").focus();
  }
});

function viewOf(state) {
  if (views.has(state.view)) return state.view;
  if (failures.has(state.case)) return "failures";
  return ["case", "q", "outcome", "area", "route", "requirement"].some((key) => state[key]) ? "cases" : "overview";
}

function prepare(entry) {
  if (entry.isPrepared) return;
  entry.isPrepared = true;
  if (entry.fill) entry.fill();
  else plainFields(entry);
  addCopyButtons(entry);
  const id = entry.dataset.case;
  entry.querySelector("dl").append(element("dt", {}, "share"), element("dd", {}, linkTo({ case: id }, "A link to this case")));
}

function render(isNavigation) {
  const state = readState();
  const view = viewOf(state);
  document.body.dataset.view = view;
  for (const [name, section] of views) section.hidden = name !== view;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#view=${view}` ? "page" : null;
  if (isNavigation) for (const control of document.querySelectorAll("#filters [name]")) control.value = state[control.name] ?? "";
  byId("filters").hidden = !FILTERED_VIEWS.includes(view);
  if (!byId("filters").hidden) {
    const show = { failures: showFailures, cases: showCases, operators: showMatrix }[view];
    const linked = cases.find((entry) => entry.id === state.case);
    byId("shown").value = (state.case && !linked ? `No case is named ${state.case}. ` : "") + show(select(state), linked, state);
  }
  if (!isNavigation) return;
  const target = [...views.get(view).querySelectorAll("[data-case]")].find((entry) => entry.dataset.case === state.case);
  if (target) {
    prepare(target);
    target.open = true;
    target.firstElementChild.focus();
    target.scrollIntoView();
  } else {
    scrollTo(0, 0);
  }
}

// The ids are for a page with no script. Here the browser's own jump to one would undo ours.
for (const [id, entry] of failures) {
  entry.dataset.case = id;
  entry.removeAttribute("id");
}
for (const view of views.values()) view.removeAttribute("id");
for (const control of document.querySelectorAll("#filters select")) {
  const values = cases.flatMap((entry) => (control.name === "outcome" ? statesOf(entry) : entry[control.name]));
  control.append(...[...new Set(values)].filter(Boolean).sort().map((value) => element("option", { value }, value)));
}
for (const part of document.querySelectorAll("[data-scripted]")) part.hidden = false;

addEventListener("toggle", ({ target }) => target.open && target.dataset.case && prepare(target), true);
byId("clear").addEventListener("click", () => (location.hash = fragmentOf({ view: document.body.dataset.view })));
addCopyButtons(document.querySelector("footer"));
start(render, "main .entry > summary");
for (const entry of failures.values()) if (entry.open) prepare(entry);
