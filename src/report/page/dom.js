// Helpers for building the page. Text only ever enters it as text nodes.

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
const formatCount = new Intl.NumberFormat("en").format;

function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  for (const child of children.flat()) node.append(child);
  return node;
}

/** Says what happened, to the eye and to a screen reader. */
function announce(message) {
  byId("status").textContent = message;
}

const RIGHT_TO_LEFT = ["Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"];

/** The `lang` and `dir` for a language code. Right-to-left text may well start with a Latin word. */
function writingOf(code) {
  try {
    const locale = new Intl.Locale(code.replaceAll("_", "-"));
    const { script } = locale.maximize();
    const dir = RIGHT_TO_LEFT.includes(script) ? "rtl" : "ltr";
    return { lang: locale.toString(), dir: script ? dir : "auto" };
  } catch {
    return { lang: "", dir: "auto" };
  }
}

function download(name, content, type = "application/json") {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
