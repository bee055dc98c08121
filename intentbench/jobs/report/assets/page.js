"use strict";
// The page is complete without this script, which adds sorting, search and shorter lists.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const itemsOf = (list) => all("[data-item]", list);

// Long lists show their start and a button. The stylesheet hides the rest on screen alone.

const SHOWN_AT_FIRST = { ".frame": 12, ".warnings": 3 };
const SLACK = 4;
const folds = new Map();
const isUnfolded = (button) => button.getAttribute("aria-expanded") === "true";

function refold(list) {
  const fold = folds.get(list);
  if (!fold) return;
  const isWhole = isUnfolded(fold.button);
  const items = itemsOf(list);
  const isSearched = list.classList.contains("searched");
  items.forEach((item, at) => {
    item.classList.toggle("folded", !isWhole && !isSearched && at >= fold.shown);
  });
  fold.button.hidden = isSearched;
  fold.button.textContent = isWhole ? "Show fewer" : `Show all ${items.length.toLocaleString("en")}`;
}

for (const [selector, shown] of Object.entries(SHOWN_AT_FIRST)) {
  for (const list of all(selector).filter((each) => itemsOf(each).length > shown + SLACK)) {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.className = "more";
    button.setAttribute("aria-expanded", "false");
    button.addEventListener("click", () => {
      const wasWhole = isUnfolded(button);
      button.setAttribute("aria-expanded", !wasWhole);
      refold(list);
      if (wasWhole) button.scrollIntoView({ block: "nearest" });
      remember();
    });
    list.after(button);
    folds.set(list, { button, shown });
    refold(list);
  }
}

// Sorting

const alphabet = new Intl.Collator(undefined, { numeric: true });

function compareCells(first, second, direction) {
  const [a, b] = [first.dataset.value, second.dataset.value];
  if (a === undefined) return direction * alphabet.compare(first.textContent, second.textContent);
  // A missing figure comes last either way.
  return a === "" || b === "" ? (a === "") - (b === "") : direction * (a - b);
}

function sortBy(heading) {
  const ascending = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  const rows = [...body.rows];
  rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], ascending ? 1 : -1));
  body.append(...rows);
  refold(heading.closest(".frame"));
}

for (const button of all("th > button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

// Search. It reads only utterances and names, each of which is in a <bdi>.

// Latin, Greek and Cyrillic accents, and Hebrew and Arabic vowel points. Other scripts' marks are
// letters in their own right, and stay.
const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]/g;
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", "’": "'" };

/** The text in the form that is compared, and for each unit of it, its span in the original. */
function simplified(text) {
  let form = "";
  const spans = [];
  let at = 0;
  for (const character of text) {
    const span = [at, (at += character.length)];
    const bare = character.normalize("NFKD").toLowerCase().replace(ACCENTS, "");
    // "card arrival" finds card_arrival.
    let plain = /^[\s_]$/.test(bare) ? " " : (PLAIN[bare] ?? bare);
    if (plain === " " && form.endsWith(" ")) plain = "";
    if (!plain && spans.length) spans.at(-1)[1] = at;
    form += plain;
    spans.push(...Array(plain.length).fill(span));
  }
  return { form, spans };
}

const forms = new WeakMap();

/** Mark each match of the query in the element, and say whether there was one. */
function mark(element, query) {
  const text = element.textContent;
  if (!forms.has(element)) forms.set(element, { ...simplified(text), unmarked: [...element.childNodes] });
  const { form, spans, unmarked } = forms.get(element);
  const pieces = [];
  let end = 0;
  for (let at = 0; query && (at = form.indexOf(query, at)) >= 0; at += query.length) {
    const start = Math.max(end, spans[at][0]);
    const match = document.createElement("mark");
    pieces.push(text.slice(end, start), match);
    end = spans[at + query.length - 1][1];
    match.textContent = text.slice(start, end);
  }
  if (pieces.length) element.replaceChildren(...pieces, text.slice(end));
  else if (element.querySelector("mark")) element.replaceChildren(...unmarked);
  return pieces.length > 0;
}

function search(box) {
  const list = document.getElementById(box.getAttribute("aria-controls"));
  const query = simplified(box.value).form.trim();
  const items = itemsOf(list);
  let found = 0;
  for (const item of items) {
    const isMatch = all("bdi", item).filter((words) => mark(words, query)).length > 0;
    found += isMatch;
    item.classList.toggle("unmatched", query !== "" && !isMatch);
    // A row that a search opened closes again when it no longer matches.
    if (item.matches("details") && isMatch !== item.open && (isMatch || "opened" in item.dataset)) {
      item.open = isMatch;
      item.toggleAttribute("data-opened", isMatch);
    }
  }
  list.classList.toggle("searched", query !== "");
  refold(list);
  box.nextElementSibling.value = query ? `${found} of ${items.length} match` : "";
}

const boxes = all("input[type=search]");
for (const box of boxes) {
  box.addEventListener("input", () => {
    search(box);
    remember();
  });
}

// Searches and unfolded lists are kept in the history, so that Back and Reload return to them.

function remember() {
  const queries = boxes.map((box) => box.value);
  const unfolded = [...folds.values()].map(({ button }) => isUnfolded(button));
  history.replaceState({ queries, unfolded }, "");
}

if (history.state) {
  const { queries, unfolded } = history.state;
  [...folds].forEach(([list, { button }], at) => {
    button.setAttribute("aria-expanded", Boolean(unfolded[at]));
    refold(list);
  });
  boxes.forEach((box, at) => {
    box.value = queries[at] ?? "";
    if (box.value) search(box);
  });
}
addEventListener("hashchange", remember);

// On a phone a row becomes a card, in which each cell needs its column's name.
for (const table of all("table.cards")) {
  const names = [...table.tHead.rows[0].cells].map((heading) => heading.textContent);
  for (const cell of all("td", table)) cell.dataset.label = names[cell.cellIndex];
}

// A frame that scrolls can be reached by keyboard. The others are no stop for the Tab key.
const resizes = new ResizeObserver((changes) => {
  for (const { target: frame } of changes) {
    if (frame.scrollWidth > frame.clientWidth) frame.tabIndex = 0;
    else frame.removeAttribute("tabindex");
  }
});
for (const frame of all(".frame")) resizes.observe(frame);

// A printout has every row open.
const openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint.push(...all("details:not([open])"));
  for (const row of openedToPrint) row.open = true;
});
addEventListener("afterprint", () => {
  for (const row of openedToPrint.splice(0)) row.open = false;
});
