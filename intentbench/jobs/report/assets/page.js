"use strict";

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
}

// "card arrival" finds card_arrival.
const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/[\s_]+/g, " ").trim();

function search(box) {
  const list = document.getElementById(box.getAttribute("aria-controls"));
  const items = [...list.querySelectorAll("[data-searchable]")];
  const query = folded(box.value);
  for (const item of items) item.hidden = !folded(item.textContent).includes(query);
  const found = items.filter((item) => !item.hidden).length;
  box.nextElementSibling.value = query ? `${found} of ${items.length}` : "";
}

for (const button of document.querySelectorAll("th > button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
for (const box of document.querySelectorAll("input[type=search]")) {
  box.addEventListener("input", () => search(box));
}
