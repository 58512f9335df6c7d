// One segment as a row.

const flagName = (kind) => kind[0].toUpperCase() + kind.slice(1).replaceAll("_", " ");
const isEdited = (segment) => segment.changes.length > 0;

function drawParts(parts) {
  return parts.map(({ text, kind, label }) => {
    if (!kind) return text;
    if (!label) return element("bdi", { className: "code", dir: "ltr" }, text);
    const name = element("bdi", { dir: "ltr" }, label);
    return element("span", { className: `code tag ${kind}`, title: text }, name);
  });
}

function drawText(codes, text) {
  return drawParts(codes.reader()(text));
}

/** The target with its changes in line, apart from those of the kind `hidden`. */
function drawChanges(codes, segment, hidden) {
  const changes = isEdited(segment) ? segment.changes : [{ kind: "same", text: segment.target }];
  const shading = new Shading(segment);
  const [readDraft, readTarget] = [codes.reader(), codes.reader()];
  return changes.flatMap(({ kind, text }) => {
    const inDraft = kind !== "added" && readDraft(text);
    const inTarget = kind !== "removed" && readTarget(text);
    if (kind === hidden) return [];
    const nodes =
      hidden === "added" || !inTarget
        ? drawParts(inDraft)
        : [...shading.next(inTarget, drawParts), ...shading.gaps()];
    return kind === "same" ? nodes : element(kind === "added" ? "ins" : "del", {}, nodes);
  });
}

/** The text that the decision leaves comes first, and what it set aside below. */
function drawVersions(segment, choice, codes, { writing, apart }) {
  const line = (nodes) => element("p", { className: "text", ...writing.target }, nodes);
  const labelled = (label, nodes, className = "version") =>
    element("div", { className }, element("span", {}, label), line(nodes));
  const changes = (hidden) => drawChanges(codes, segment, hidden);
  const proposal = changes();

  const isReverted = choice?.decision === "reject" && isEdited(segment);
  const replacement = isReverted ? segment.draft : choice?.text;
  if (replacement !== undefined) {
    return [
      line(drawText(codes, replacement)),
      labelled("Proposed", proposal, "version superseded"),
    ];
  }
  if (apart && isEdited(segment)) {
    return [labelled("Draft", changes("added")), labelled("Edited", changes("removed"))];
  }
  return [line(proposal)];
}

function drawNotes({ flags, rules }) {
  const note = (className, title, text) =>
    element("p", { className }, element("b", {}, title), " ", element("bdi", {}, text));
  return [
    ...flags.map(({ kind, message }) => note("note flag", flagName(kind), message)),
    ...rules.map((rule) => note("note", "Rule", rule)),
  ];
}

function drawRow(segment, choice, view) {
  const codes = new Codes(segment);
  const row = fromTemplate("row");
  const part = (selector) => row.querySelector(selector);
  part(".number").textContent = segment.index + 1;
  part(".number").title = `Line ${segment.line}, id ${segment.id}`;
  if (view.rankOf) part(".number").after(drawScore(segment.quality, view.rankOf));
  Object.assign(part(".source"), view.writing.source).append(...drawText(codes, segment.source));
  part(".target").append(...drawVersions(segment, choice, codes, view), ...drawNotes(segment));
  if (choice) {
    row.dataset.verdict = choice.decision;
    part(".verdict").textContent = VERDICTS[choice.decision];
  }
  for (const button of row.querySelectorAll("[data-action]")) {
    button.setAttribute("aria-pressed", button.dataset.action === choice?.decision);
  }
  return row;
}
