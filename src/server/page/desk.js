// Sends text or a file to the server, shows its review page, and downloads the result.

const desk = byId("desk");
const fields = desk.elements;
const frame = byId("review");
const names = new Intl.DisplayNames(navigator.languages, { type: "language" });
const TASKS = {
  translate: { button: "Translate", doing: "Translating", done: "translated" },
  edit: { button: "Post-edit", doing: "Post-editing", done: "changed" },
};
const NOTHING_TO_DO = {
  translate: "Nothing to translate: every segment is blank, locked or translated.",
  edit: "Nothing to edit: every segment is blank, locked, approved or untranslated.",
};
/** For each task, the targets of each source. */
let languages;
/** The pair to start from. */
let usual;
let file = null;
/** The output of the job that is under review. */
let result = null;
let running = null;

// Talking to the server

async function ask(path, form, signal) {
  const headers = fields.key.value ? { Authorization: `Bearer ${fields.key.value.trim()}` } : {};
  const body = form && new FormData();
  for (const [name, value] of Object.entries(form ?? {})) if (value) body.append(name, value);
  const response = await fetch(path, { method: form ? "POST" : "GET", headers, body, signal });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

function complain(message) {
  byId("problem").textContent = message;
  byId("problem").hidden = !message;
}

/** Runs an action, and shows why it failed if it does. */
async function attempt(action) {
  complain("");
  try {
    await action();
  } catch (error) {
    announce("");
    if (error instanceof TypeError) complain("The server does not answer.");
    else if (error.name !== "AbortError") complain(error.message);
  }
}

// Drawing

function offer(select, codes, wanted) {
  const options = codes.map((code) => new Option(names.of(code), code));
  options.sort((a, b) => a.text.localeCompare(b.text));
  select.replaceChildren(...(file ? [new Option("As the file says", "")] : []), ...options);
  select.value = wanted;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

function draw(from = fields.from.value, to = fields.to.value) {
  const task = fields.task.value;
  const pairs = languages[task];
  offer(fields.from, Object.keys(pairs), from);
  offer(fields.to, pairs[fields.from.value] ?? [...new Set(Object.values(pairs).flat())], to);
  Object.assign(fields.source, writingOf(fields.from.value));
  Object.assign(fields.draft, writingOf(fields.to.value));
  byId("start").textContent = TASKS[task].button;
  byId("draft").hidden = task !== "edit";
  byId("chosen").textContent = file?.name ?? "";
  for (const id of ["texts", "invitation"]) byId(id).hidden = Boolean(file);
  for (const id of ["chosen", "remove"]) byId(id).hidden = !file;
}

function showReview(page) {
  URL.revokeObjectURL(frame.src);
  if (page) frame.src = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  desk.hidden = Boolean(page);
  frame.hidden = byId("result-buttons").hidden = !page;
}

// Actions

function choose(chosen) {
  file = chosen ?? null;
  complain("");
  if (/(xlf|xliff|\.tmx|\.po)$/i.test(file?.name)) draw("", "");
  else draw(fields.from.value || usual.source.code, fields.to.value || usual.target.code);
}

function pastedFiles(task) {
  const [source, draft] = [fields.source.value, fields.draft.value];
  if (!source.trim()) throw new Error("Paste some text, or choose a file.");
  const asFile = (text, name) => new File([`${text.trimEnd()}\n`], name);
  if (task === "translate") return { file: asFile(source, "text.txt") };
  return { sources: asFile(source, "source.txt"), file: asFile(draft, "translation.txt") };
}

async function start() {
  const task = fields.task.value;
  const form = { from: fields.from.value, to: fields.to.value };
  Object.assign(form, file ? { file } : pastedFiles(task));
  announce(`${TASKS[task].doing}… The first use of a language pair may download its model.`);
  running = new AbortController();
  [byId("start").disabled, byId("cancel").hidden] = [true, false];
  try {
    const response = await ask(`v1/files/${task}`, form, running.signal);
    const { name, content, review, summary } = await response.json();
    if (summary.segments === 0) throw new Error(NOTHING_TO_DO[task]);
    result = new File([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))], name);
    showReview(review);
    const [changed, all] = [summary.changed, summary.segments].map(formatCount);
    announce(`${changed} of ${all} ${TASKS[task].done}.`);
  } finally {
    [byId("start").disabled, byId("cancel").hidden] = [false, true];
  }
}

async function downloadResult() {
  const made = frame.contentWindow.currentDecisions();
  if (!made) throw new Error("Finish or cancel the segment that you are retyping.");
  const decisions = new File([JSON.stringify(made)], "decisions.json");
  const response = await ask("v1/files/apply", { file: result, decisions });
  const name = result.name.replace(/(\.[^.]*)?$/, (extension) => `.${made.to}${extension}`);
  download(name, await response.blob(), "application/octet-stream");
  announce(`Saved ${name}; decisions applied: ${formatCount(made.decisions.length)}.`);
}

// Events

const BUTTONS = {
  choose: () => byId("picker").click(),
  remove: () => choose(null),
  cancel: () => running.abort(),
  download: downloadResult,
  back() {
    showReview(null);
    announce("");
  },
};

for (const [id, action] of Object.entries(BUTTONS)) {
  byId(id).addEventListener("click", () => attempt(action));
}
desk.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!byId("start").disabled) attempt(start);
});
desk.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) desk.requestSubmit();
});
desk.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return draw();
  choose(target.files[0]);
  target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && !desk.hidden) choose(event.dataTransfer.files[0]);
  });
}
frame.addEventListener("load", () => frame.contentWindow.focus());

await attempt(async () => {
  const read = async (path) => (await ask(path)).json();
  const [served, settings] = await Promise.all(["v1/languages", "frontend/settings"].map(read));
  [languages, usual] = [served, settings.language];
  byId("key").hidden = !settings.keyRequired;
  choose(null);
});
