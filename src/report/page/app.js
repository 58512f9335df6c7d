// Joins the report, the decisions, the list and the keys.

const report = JSON.parse(byId("facts").textContent);
const shelf = new Shelf(byId("storage-key").value);
const store = new Store(report, shelf);
const filters = byId("filters");
const view = { writing: { source: writingOf(report.from), target: writingOf(report.to) } };
const list = new List((segment) => drawRow(segment, store.get(segment), view));
if (report.segments.some(({ quality }) => quality)) view.rankOf = ranker(report.segments);
let editor = null;
let redrawTimer;

// Drawing

function drawHeader() {
  const { file, from, to, model, summary, segments } = report;
  document.title = `${file} · Review`;
  byId("file").textContent = file;
  const skipped = summary.skipped > 0 && `${formatCount(summary.skipped)} skipped`;
  const mean = "mean_score" in summary && `mean score ${formatScore(summary.mean_score)}`;
  byId("about").textContent = [from && to && `${from} → ${to}`, model, skipped, mean]
    .filter(Boolean)
    .join(" · ");
  for (const [kind, test] of Object.entries(KINDS)) {
    filters.elements[kind].value = formatCount(segments.filter(test).length);
  }

  const hasDrafts = segments.some(({ draft }) => draft !== null);
  if (hasDrafts) byId("target-heading").textContent = "Draft and changes";
  for (const name of ["edited", "apart"]) filters.elements[name].parentElement.hidden = !hasDrafts;

  document.body.classList.toggle("scored", Boolean(view.rankOf));
  filters.elements.order.hidden = byId("score-heading").hidden = !view.rankOf;

  const notes = new Map();
  for (const note of segments.flatMap((segment) => [...new Set(notesOf(segment))])) {
    notes.set(note, (notes.get(note) ?? 0) + 1);
  }
  for (const [note, count] of notes) {
    filters.elements.note.add(new Option(`${note} (${formatCount(count)})`, note));
  }
  filters.elements.note.hidden = notes.size === 0;
}

const undecidedShown = () => list.segments.filter((segment) => !store.get(segment));

function drawProgress() {
  const tally = Object.entries(store.tally()).filter(([, count]) => count > 0);
  const [decided, total] = [
    tally.reduce((sum, [, count]) => sum + count, 0),
    report.segments.length,
  ];
  const phrases = tally.map(
    ([verdict, count]) => `${formatCount(count)} ${VERDICTS[verdict].toLowerCase()}`,
  );
  byId("decided").textContent = `${formatCount(decided)} of ${formatCount(total)} decided`;
  byId("tally").textContent = phrases.join(", ");
  for (const part of document.querySelectorAll(".bar span")) {
    part.style.width = `${(100 * (new Map(tally).get(part.dataset.verdict) ?? 0)) / (total || 1)}%`;
  }
  const rest = undecidedShown().length;
  byId("accept-rest").textContent = `Accept ${formatCount(rest)} undecided`;
  byId("accept-rest").disabled = rest === 0;
  byId("undo").disabled = !store.canUndo;
}

function drawAll() {
  list.drawPage();
  drawProgress();
}

function applyFilters(index = list.current?.index) {
  const settings = Object.fromEntries(new FormData(filters));
  view.apart = Boolean(settings.apart);
  const shown = report.segments.filter(matcher(settings, store));
  list.show(settings.order ? shown.sort(worstFirst) : shown, index);
  drawProgress();
}

// Actions

function moveTo(position) {
  list.moveTo(position);
  list.focus();
  shelf.set("place", list.current?.index);
}

/** Goes to a segment, clearing the filters if they hide it. */
function reveal(segment) {
  if (!list.segments.includes(segment)) {
    filters.reset();
    applyFilters();
  }
  moveTo(list.segments.indexOf(segment));
}

function moveToUndecided() {
  const isUndecided = (segment) => !store.get(segment);
  const later = list.segments.findIndex(
    (segment, at) => at > list.position && isUndecided(segment),
  );
  const position = later >= 0 ? later : list.segments.findIndex(isUndecided);
  if (position >= 0) moveTo(position);
  else announce("Every segment in this list is decided.");
}

function decide(choice) {
  const segment = list.current;
  if (!segment) return;
  store.decide([[segment, choice]]);
  list.drawCurrent();
  drawProgress();
  announce(
    `Segment ${segment.index + 1}: ${VERDICTS[choice?.decision]?.toLowerCase() ?? "undecided"}.`,
  );
  moveTo(list.position + (choice ? 1 : 0));
}

function decideMany(segments, choice, verb) {
  store.decide(segments.map((segment) => [segment, choice]));
  drawAll();
  list.focus();
  announce(`${verb} ${formatCount(segments.length)}. Press U to undo.`);
}

function travel(segment, verb) {
  announce(segment ? `${verb} at segment ${segment.index + 1}.` : "No further step.");
  drawAll();
  if (segment) reveal(segment);
  else list.focus();
}

function openEditor(unsaved) {
  const segment = list.current;
  if (!segment) return;
  const choice = store.get(segment);
  const standing =
    choice?.text ?? (choice?.decision === "reject" ? segment.draft : null) ?? segment.target;
  editor = new Editor(segment, unsaved ?? standing, view.writing.target, {
    input: (text) => shelf.set("typing", { index: segment.index, text }),
    cancel: closeEditor,
    save(text) {
      closeEditor();
      decide(text === segment.target ? { decision: "accept" } : { decision: "retype", text });
    },
  });
  if (unsaved !== undefined) editor.opening = standing;
  list.row.querySelector(".target").append(editor.node);
  editor.focus();
}

function closeEditor() {
  editor = null;
  shelf.set("typing", undefined);
  list.drawCurrent();
  list.focus();
}

/** Saves what is being typed before anything else happens. False if it cannot be saved yet. */
function settle() {
  if (!editor) return true;
  const [{ position }, focused] = [list, document.activeElement];
  if (editor.text === editor.opening) closeEditor();
  else if (!editor.save()) return false;
  list.moveTo(position);
  if (filters.contains(focused)) focused.focus();
  else list.focus();
  return true;
}

function exportDecisions() {
  const exported = store.export();
  const name = `${report.file.replace(/(?<=.)\.[^.]*$/, "")}.decisions.json`;
  download(name, `${JSON.stringify(exported, null, 1)}\n`);
  announce(`Exported ${formatCount(exported.decisions.length)} to ${name}.`);
}

async function importDecisions({ target }) {
  const [file] = target.files;
  byId("guide").close();
  try {
    const { taken, skipped } = store.import(JSON.parse(await file.text()));
    drawAll();
    announce(`Imported ${formatCount(taken)}; ${formatCount(skipped)} did not fit this report.`);
  } catch (error) {
    announce(`Cannot import ${file.name}: ${error.message}.`);
  }
  target.value = "";
}

const ACTIONS = {
  accept: () => decide({ decision: "accept" }),
  reject: () => decide({ decision: "reject" }),
  retype: () => openEditor(),
  undo: () => travel(store.undo(), "Undone"),
  redo: () => travel(store.redo(), "Redone"),
  down: () => moveTo(list.position + 1),
  up: () => moveTo(list.position - 1),
  help: () => byId("guide").showModal(),
};

const BUTTONS = {
  undo: ACTIONS.undo,
  help: ACTIONS.help,
  export: exportDecisions,
  previous: () => moveTo(list.pageStart(-1)),
  next: () => moveTo(list.pageStart(1)),
  "accept-rest": () => decideMany(undecidedShown(), { decision: "accept" }, "Accepted"),
  import: () => byId("import-file").click(),
  close: () => byId("guide").close(),
  clear() {
    byId("guide").close();
    decideMany(
      report.segments.filter((segment) => store.get(segment)),
      undefined,
      "Cleared",
    );
  },
};

const KEYS = {
  a: ACTIONS.accept,
  r: ACTIONS.reject,
  e: ACTIONS.retype,
  Enter: ACTIONS.retype,
  x: () => decide(undefined),
  j: ACTIONS.down,
  ArrowDown: ACTIONS.down,
  k: ACTIONS.up,
  ArrowUp: ACTIONS.up,
  n: moveToUndecided,
  Home: () => moveTo(0),
  End: () => moveTo(Infinity),
  u: ACTIONS.undo,
  "Shift+u": ACTIONS.redo,
  "Control+z": ACTIONS.undo,
  "Control+Shift+z": ACTIONS.redo,
  "Control+y": ACTIONS.redo,
  "Control+s": exportDecisions,
  "/": () => filters.elements.query.focus(),
  "?": ACTIONS.help,
};

// Events

/** On a Cyrillic, Arabic or other such keyboard, a letter goes by its place. */
function keyName({ key = "", code, ctrlKey, metaKey, shiftKey }) {
  const isForeign = key === "Process" || /[^ -~]/.test(key);
  const letter = isForeign ? code.match(/^Key(.)$/)?.[1] : key.match(/^[a-z]$/i)?.[0];
  const name = letter ? (shiftKey ? "Shift+" : "") + letter.toLowerCase() : key;
  return (ctrlKey || metaKey ? "Control+" : "") + name;
}

function onKey(event) {
  const { target } = event;
  const name = keyName(event);
  if (event.altKey || event.isComposing || byId("guide").open) return;
  if (target === filters.elements.query && ["Enter", "ArrowDown"].includes(name)) {
    event.preventDefault();
    return list.focus();
  }
  const isTyping = target.closest(".editor, select, [type=search]");
  const isControlsOwn =
    name === "Enter" ? target.matches("button") : /^Arrow/.test(name) && target.type === "radio";
  if (!Object.hasOwn(KEYS, name) || isControlsOwn || (isTyping && name !== "Control+s")) return;
  event.preventDefault();
  if (settle()) KEYS[name]();
}

function onRowClick({ target }) {
  const row = target.closest("#rows > li");
  if (!row || target.closest(".editor") || (editor && row === list.row && !target.dataset.action))
    return;
  const position = list.positionOf(row);
  if (!settle()) return;
  moveTo(position);
  ACTIONS[target.dataset.action]?.();
}

/** Another tab on the same report has decided something. */
function onStorage({ key }) {
  if (!key?.startsWith(shelf.prefix)) return;
  const index = Number(key.slice(shelf.prefix.length));
  if (Number.isNaN(index)) return;
  store.load(index);
  // A bulk decision arrives as thousands of events.
  clearTimeout(redrawTimer);
  redrawTimer = setTimeout(() => (editor ? drawProgress() : drawAll()), 100);
}

for (const [id, action] of Object.entries(BUTTONS)) {
  byId(id).addEventListener("click", () => settle() && action());
}
document.addEventListener("keydown", onKey);
byId("rows").addEventListener("click", onRowClick);
byId("import-file").addEventListener("change", importDecisions);
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", ({ target }) => {
  if (!settle()) return;
  // Whoever asks for the worst first wants to start with the worst.
  if (target.name === "order" && target.value) applyFilters(null);
  else applyFilters();
  shelf.set("order", filters.elements.order.value || undefined);
  list.row?.scrollIntoView({ block: "nearest" });
  announce(`${formatCount(list.segments.length)} in this list.`);
});
addEventListener("storage", onStorage);
addEventListener("beforeunload", (event) => shelf.hasFailed && event.preventDefault());
// For a page of the same origin that shows this one in a frame.
window.currentDecisions = () => settle() && store.export();

const typing = shelf.get("typing");
drawHeader();
filters.elements.order.value = shelf.get("order") ?? "";
applyFilters(typing?.index ?? shelf.get("place"));
list.focus();
if (typing) openEditor(typing.text);
